FROM python:3.11-slim-bookworm AS build

# The package build also builds the web page, and brings its own Node for that.
COPY . /source
RUN python -m venv /opt/upriver && /opt/upriver/bin/pip install --no-cache-dir /source


FROM python:3.11-slim-bookworm

LABEL org.opencontainers.image.title="Upriver" \
      org.opencontainers.image.description="An OpenLineage collector that keeps column-level lineage in Neo4j" \
      org.opencontainers.image.licenses="Apache-2.0"

RUN groupadd --gid 10001 upriver \
    && useradd --no-log-init --uid 10001 --gid upriver --create-home upriver \
    && install --directory --owner upriver --group upriver /data

COPY --from=build /opt/upriver /opt/upriver

# Listening beyond loopback takes UPRIVER_TOKEN. Without UPRIVER_NEO4J_URL, the first start
# fetches Neo4j's jars into the volume and runs them on the Java that came with the package.
ENV PATH="/opt/upriver/bin:$PATH" \
    PYTHONUNBUFFERED=1 \
    UPRIVER_DATA=/data \
    UPRIVER_CACHE=/data/jars \
    UPRIVER_HOST=0.0.0.0 \
    UPRIVER_PORT=5000

USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 5000

HEALTHCHECK --interval=15s --timeout=5s --start-period=5m CMD ["python", "-c", "\
import http.client, os, sys; \
collector = http.client.HTTPConnection('127.0.0.1', int(os.environ['UPRIVER_PORT']), timeout=4); \
collector.request('GET', '/healthz'); \
sys.exit(collector.getresponse().status != 200)"]

ENTRYPOINT ["upriver"]
CMD ["serve"]
