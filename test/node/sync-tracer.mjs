// Preloaded into a node. Prints each fdatasync of a log with the bytes that it covers, and holds it back while the file
// named by HOLD_SYNCS exists.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const { fdatasync } = fs;

fs.fdatasync = (descriptor, done) => {
  if (!fs.readlinkSync(`/proc/self/fd/${descriptor}`).endsWith('.log')) return fdatasync(descriptor, done);
  const { size } = fs.fstatSync(descriptor);
  fs.writeSync(1, `syncing ${size}\n`);
  const proceed = () => {
    if (fs.existsSync(process.env.HOLD_SYNCS)) return setTimeout(proceed, 5);
    fdatasync(descriptor, (error) => {
      fs.writeSync(1, `synced ${size}\n`);
      done(error);
    });
  };
  proceed();
};
syncBuiltinESMExports();
