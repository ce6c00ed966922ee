# GraphiQL's files go into the binary, which otherwise serves a plainer query page.
FROM node:22-bookworm-slim AS graphiql
WORKDIR /src
COPY xtask/graphiql xtask/graphiql
RUN npm --prefix xtask/graphiql run vendor

FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
COPY --from=graphiql /src/console/graphiql/vendor console/graphiql/vendor
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package fleetgraph --bin fleetgraph \
    && cp target/release/fleetgraph /fleetgraph

# There is no PostgreSQL in this image, so it needs a database URL.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /fleetgraph /usr/local/bin/fleetgraph
COPY LICENSE /usr/share/doc/fleetgraph/LICENSE
# A number, as Kubernetes cannot check runAsNonRoot against a name.
USER 65532:65532
# Any address but loopback needs --auth, which is left for whoever runs the image to choose.
ENV FLEETGRAPH_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["fleetgraph"]
CMD ["serve"]
