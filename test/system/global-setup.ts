import { installTools } from '../harness/tools.ts';

export default (): void => installTools();
