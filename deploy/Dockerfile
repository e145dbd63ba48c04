# A bridge to Claude Code. Build it from the root of a clone. See docs/install.md.

FROM node:26-slim AS build
WORKDIR /src
COPY deno.json deno.lock main.ts ./
COPY commands commands
COPY lib lib
COPY mcp mcp
COPY scripts scripts
RUN DENO_INSTALL_ROOT=/opt/molkit npx -y deno@2.9.10 task install

FROM node:26-slim
# ps finds what an agent leaves running, and tini reaps it. Git tells which files are private.
# bubblewrap is the sandbox for commands. docs/runtime.md says what it needs of Docker.
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates git procps tini \
  && rm -rf /var/lib/apt/lists/*
RUN npm install -g @anthropic-ai/claude-code@2.1.361
COPY --from=build /opt/molkit /opt/molkit
ENV PATH=/opt/molkit/bin:$PATH MALLOC_ARENA_MAX=1
USER node
RUN mkdir /home/node/work
WORKDIR /home/node/work
VOLUME /home/node
ENTRYPOINT ["tini", "--", "molecule", "connect"]
