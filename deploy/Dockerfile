# The `picket` executable. Build it from the repository's root: docker build -f deploy/Dockerfile .

FROM node:24-slim AS build
WORKDIR /app
COPY . .
# `npm ci` builds, through the package's `prepare` script.
RUN npm ci --no-audit --no-fund \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/deploy deploy
# A new volume takes its owner from the folder that it is mounted on.
RUN ln -s /app/dist/cli/main.js /usr/local/bin/picket \
  && install -d -o node -g node -m 700 /data /credentials
USER node
CMD ["picket", "--help"]
