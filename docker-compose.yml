# PostgreSQL and a gateway on one cluster. docs/deployment.md says how to start it.
name: fleetgraph

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: fleetgraph
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD to a password of letters and digits}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, as the image first runs a server for initdb that has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fleetgraph]
      interval: 2s
      retries: 30

  gateway:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    # It must be able to read the kubeconfig, which usually only its owner can.
    user: ${GATEWAY_USER:-1000:1000}
    read_only: true
    # Large replies wait here for slow clients.
    volumes: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      FLEETGRAPH_DATABASE_URL: postgres://fleetgraph:${POSTGRES_PASSWORD}@postgres/fleetgraph
      FLEETGRAPH_KUBECONFIG: /run/secrets/kubeconfig
      # Inside the container the address is not loopback, so there is no Host check that would make `none` safe
      # from the pages that this machine's browser opens.
      FLEETGRAPH_AUTH: ${FLEETGRAPH_AUTH:-kubernetes}
    secrets: [kubeconfig]
    ports:
      - 127.0.0.1:8080:8080

secrets:
  kubeconfig:
    file: ${GATEWAY_KUBECONFIG:-${HOME}/.kube/config}

volumes:
  postgres:
