// What holds for every REST call: how current a read is, and that a change ignores nothing that it is given.
import type { FastifyReply, FastifyRequest, RouteOptions } from 'fastify';
import { Type } from 'typebox';
import type { Sentinel } from '../sentinel.ts';
import { catchUp } from '../waiting.ts';

const NoFields = Type.Object({}, { additionalProperties: false });

/** Reads are linearizable unless they say otherwise. */
export async function read<View>(
  sentinel: Sentinel,
  reply: FastifyReply,
  view: (isStale: boolean) => View,
): Promise<View> {
  const isStale = !(await catchUp(sentinel));
  if (isStale) reply.header('picket-stale', 'true');
  return view(isStale);
}

/** Otherwise a `dryRun` that is misspelt, misplaced or not offered would be a real run. */
export function refuseUnknownFields(route: RouteOptions): void {
  if (route.method === 'GET' || route.method === 'HEAD') return;
  route.schema = { querystring: NoFields, body: NoFields, ...route.schema };
  route.preValidation = async (request: FastifyRequest): Promise<void> => {
    request.body ??= {};
  };
}
