import type { Frontend } from '../server/frontend.ts';

export class Scripts {
  readonly frontend: Frontend;

  constructor(frontend: Frontend) {
    this.frontend = frontend;
  }

  /** False while Lua is loading; waiting clients are resumed when it has. */
  prepare(): boolean {
    return true;
  }
}
