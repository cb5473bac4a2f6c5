// Labs that last for one test, or for one file.
import { afterAll, onTestFinished } from 'vitest';
import { Lab } from './lab.ts';

/** Call inside a test. If the test fails, what the processes said is printed. */
export function testLab(): Lab {
  const lab = new Lab();
  onTestFinished(async ({ task }) => {
    await lab.close();
    if (task.result?.state !== 'fail') return;
    for (const { command, output } of lab.programs)
      console.error(`$ ${command.slice(2).join(' ')}\n${output.slice(-4000)}`);
  });
  return lab;
}

/** Call at the top of a file or a `describe`. */
export function sharedLab(): Lab {
  const lab = new Lab();
  afterAll(() => lab.close());
  return lab;
}
