// One `picket up` with its own ports and directory, whose children never outlive the lab.
import { readdirSync, readFileSync } from 'node:fs';
import type { GroupView } from '../../protocol/rest.ts';
import { type Environment, freePorts, HOST, type Lab, PICKET, type Program, until } from '../harness/lab.ts';
import { type Flags, toArguments } from '../harness/servers.ts';

export class UpRun {
  readonly dir: string;
  readonly port: number;
  readonly httpPort: number;
  readonly #lab: Lab;
  readonly #programs: Program[] = [];

  private constructor(lab: Lab, port: number) {
    this.dir = lab.folder();
    this.port = port;
    this.httpPort = port + 100;
    this.#lab = lab;
    lab.defer(async () => {
      await Promise.all(this.#programs.map((program) => program.end()));
      await until(
        'the children to end',
        () => this.childPids().map((pid) => process.kill(pid, 'SIGKILL')).length === 0,
      );
    });
  }

  static async prepare(lab: Lab): Promise<UpRun> {
    return new UpRun(lab, await freePorts(101));
  }

  launch(flags: Flags = {}, environment: Environment = {}): Program {
    const place = { dir: this.dir, port: this.port, 'http-port': this.httpPort };
    const program = this.#lab.run([...PICKET, 'up', ...toArguments({ ...place, ...flags })], environment);
    this.#programs.push(program);
    return program;
  }

  async start(flags: Flags = {}): Promise<Program> {
    const program = this.launch(flags);
    await program.says(/Ctrl-C stops everything/);
    return program;
  }

  /** Found by their directories, since an orphan no longer names its parent. */
  childPids(): number[] {
    const pids = readdirSync('/proc').map(Number).filter(Number.isInteger);
    return pids.filter((pid) => commandLineOf(pid).includes(`--dir\0${this.dir}/`));
  }

  groupWhere(what: string, test: (group: GroupView) => unknown): Promise<GroupView> {
    return until(what, async () => {
      const group = (await (await fetch(`http://${HOST}:${this.httpPort}/v1/groups/main`)).json()) as GroupView;
      return test(group) ? group : undefined;
    });
  }
}

/** Does what the welcome suggests under "Failover". */
export async function killFirstMaster(program: Program): Promise<number> {
  const [, port] = await program.says(/Shard 0 .*master (\d+)/);
  const [, pid] = await program.says(/kill -9 (\d+)/);
  process.kill(Number(pid), 'SIGKILL');
  return Number(port);
}

function commandLineOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    // It ended after it was listed.
    return '';
  }
}
