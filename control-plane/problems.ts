// The catalogue of reasons for refusing an operator's request, over REST or RESP.
import type { Problem } from '../protocol/rest.ts';

export class ProblemError extends Error {
  readonly problem: Problem;

  constructor(status: number, title: string, detail: string) {
    super(detail);
    this.problem = { title, status, detail };
  }
}

export const problems = {
  invalid: (detail: string) => new ProblemError(400, 'Invalid request', detail),
  badName: () =>
    new ProblemError(
      400,
      'Invalid request',
      "A group's name is up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or digit.",
    ),
  notJson: () => new ProblemError(415, 'Invalid request', 'Send the body with "Content-Type: application/json".'),
  unauthorized: () => new ProblemError(401, 'Unauthorized', 'Send PICKET_TOKEN as "Authorization: Bearer <token>".'),
  foreignPage: () =>
    new ProblemError(
      403,
      'Forbidden',
      'Without PICKET_TOKEN the API answers only under a loopback name, and only its own page.',
    ),
  noSuchRoute: () => new ProblemError(404, 'Not found', 'There is no such path; start from GET /v1/topology.'),
  noSuchGroup: (name: string) => new ProblemError(404, 'No such group', `Declare it with PUT /v1/groups/${name}.`),
  noSuchShard: (group: string) => new ProblemError(404, 'No such shard', `GET /v1/groups/${group} lists the shards.`),
  noSuchNode: (group: string) =>
    new ProblemError(404, 'No such node', `GET /v1/groups/${group} lists the nodes and their machines.`),
  noSuchSentinel: () => new ProblemError(404, 'No such sentinel', 'GET /v1/sentinels lists their ids.'),
  conflict: (detail: string) => new ProblemError(409, 'Not possible now', detail),
  unmet: (causes: readonly string[]) =>
    new ProblemError(
      409,
      'Not possible now',
      ['This could not be finished, so nothing was changed.', ...causes].join(' '),
    ),
  tooMany: (detail: string) => new ProblemError(429, 'Too many', detail),
  noQuorum: () =>
    new ProblemError(503, 'No quorum', 'No leader is known; start a majority of the sentinels and try again.'),
  undecided: () =>
    new ProblemError(
      503,
      'Not confirmed',
      'The quorum did not confirm this in time. It may still happen; read the group to see.',
    ),
  undecidedMembership: () =>
    new ProblemError(
      503,
      'Not confirmed',
      'The quorum did not confirm this in time. See GET /v1/sentinels; it is safe to call again.',
    ),
  rebuilding: (name: string) =>
    new ProblemError(409, 'Not possible now', `The group ${name} is being rebuilt; see GET /v1/recovery.`),
} as const;
