# From the checkout's root: docker build -f deploy/Dockerfile -t waypost .
FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/waypost uv sync --frozen --no-dev --no-editable --all-extras --compile-bytecode

FROM python:3.11-slim
# `waypost agent add` saves a profile in its user's home.
RUN useradd --system --create-home --uid 10001 waypost && install -d -o waypost -m 0700 /data
COPY --from=build /opt/waypost /opt/waypost
ENV PATH=/opt/waypost/bin:$PATH WAYPOST_DATA=/data WAYPOST_LISTEN=0.0.0.0:8787
USER waypost
VOLUME /data
EXPOSE 8787
CMD ["waypost", "serve", "--in-container"]
