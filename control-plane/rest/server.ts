// A sentinel's HTTP port: the REST API, the health probe and the dashboard's files.
import { maxHeaderSize } from 'node:http';
import { fileURLToPath } from 'node:url';
import staticFiles from '@fastify/static';
import Fastify, { type FastifyError, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Address } from '../../protocol/address.ts';
import type { Problem } from '../../protocol/rest.ts';
import { isLoopback, sameSecret } from '../../runtime/credentials.ts';
import { listenError } from '../../runtime/listener.ts';
import type { Logger } from '../../runtime/logger.ts';
import type { Operator } from '../operator.ts';
import { ProblemError, problems } from '../problems.ts';
import type { Sentinel } from '../sentinel.ts';
import { refuseUnknownFields } from './conventions.ts';
import { addEventStream } from './event-stream.ts';
import { addGroupRoutes } from './group-routes.ts';
import { addQuorumRoutes } from './quorum-routes.ts';

const MAX_BODY_BYTES = 64 * 1024;
const MAX_CONNECTIONS = 4096;
const REQUEST_MS = 10_000;
const DASHBOARD = fileURLToPath(new URL('../../dashboard', import.meta.url));

const SAFETY_HEADERS = {
  'content-security-policy': "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
};

function guard({ headers, hostname }: FastifyRequest, token: string | undefined): void {
  if (token !== undefined) {
    const [, given = ''] = /^bearer +(.+)$/i.exec(headers.authorization ?? '') ?? [];
    if (!sameSecret(Buffer.from(given, 'latin1'), token)) throw problems.unauthorized();
    return;
  }
  // Any web page can make a browser call loopback, directly or by pointing its own name at it.
  const isOwnPage = headers.origin === undefined || headers.origin === `http://${headers.host}`;
  if (!isOwnPage || !isLoopback(hostname.replace(/^\[|\]$/g, '').toLowerCase())) throw problems.foreignPage();
}

function problemFrom(error: FastifyError | ProblemError, logger: Logger): Problem {
  if (error instanceof ProblemError) return error.problem;
  const { statusCode: status = 500, validation } = error;
  if (status >= 500) {
    logger.error(error);
    return { title: 'Internal error', status, detail: "See the sentinel's log." };
  }
  if (status === 415) return problems.notJson().problem;
  if (error.validationContext === 'params' && validation?.[0].instancePath === '/name')
    return problems.badName().problem;
  const { additionalProperty, allowedValues } = validation?.[0]?.params ?? {};
  const hint = additionalProperty ?? (allowedValues as string[] | undefined)?.join(', ');
  return { ...problems.invalid(hint === undefined ? error.message : `${error.message}: ${hint}`).problem, status };
}

export interface HttpParts {
  readonly address: Address;
  readonly token: string | undefined;
  readonly sentinel: Sentinel;
  readonly operator: Operator;
  readonly logger: Logger;
}

export async function serveHttp({ address, token, sentinel, operator, logger }: HttpParts): Promise<void> {
  const answer = (reply: FastifyReply, problem: Problem): FastifyReply => {
    if (problem.status === 401) reply.header('www-authenticate', 'Bearer');
    return reply.code(problem.status).type('application/problem+json').send(problem);
  };
  const app = Fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: REQUEST_MS,
    http: { headersTimeout: REQUEST_MS, connectionsCheckingInterval: 1000 },
    // The schemas judge the length of a name, and say what is allowed.
    routerOptions: { maxParamLength: maxHeaderSize },
    // A misspelt field must be an error, not a default.
    ajv: { customOptions: { removeAdditional: false, coerceTypes: false } },
    frameworkErrors: (error, _request, reply) => answer(reply, problemFrom(error, logger)),
  });
  app.server.maxConnections = MAX_CONNECTIONS;
  app.removeContentTypeParser('text/plain');
  app.setErrorHandler<FastifyError>((error, _request, reply) => answer(reply, problemFrom(error, logger)));
  app.setNotFoundHandler((_request, reply) => answer(reply, problems.noSuchRoute().problem));
  app.addHook('onRequest', async (_request, reply) => {
    reply.headers(SAFETY_HEADERS);
  });
  app.get('/healthz', async () => ({ status: 'ok' }));
  app.register(staticFiles, { root: DASHBOARD, wildcard: false });
  app.register(
    async (api) => {
      api.addHook('onRequest', async (request) => guard(request, token));
      api.addHook('onRoute', refuseUnknownFields);
      addQuorumRoutes(api, sentinel, operator);
      addGroupRoutes(api, sentinel, operator);
      await addEventStream(api, sentinel);
    },
    { prefix: '/v1' },
  );
  await app.ready();
  await app.listen(address).catch((error) => {
    throw listenError(address, error);
  });
}
