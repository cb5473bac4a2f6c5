/** A cause that the operator can fix. The command line prints its message as one line, with no stack. */
export class StartupError extends Error {}
