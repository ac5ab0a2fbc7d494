# From the repository's root: docker build --file deploy/Dockerfile --tag proxium .
FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/target/dist/proxium /usr/local/bin/proxium
COPY LICENSE web/static/vendor/htmx.LICENSE services/prices/data/genai-prices.LICENSE /usr/share/doc/proxium/
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV PROXIUM_LISTEN=0.0.0.0:8790
EXPOSE 8790
ENTRYPOINT ["proxium"]
