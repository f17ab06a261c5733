# Not yet built or run by this project's tests; see docs/operating.md.
FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /src/
COPY bot /src/bot
COPY rules /src/rules
RUN pip install --no-cache-dir "/src[mongodb]" \
    && useradd --system --uid 10001 lgcompat \
    && install --directory --owner lgcompat /data

USER 10001
# The default SQLite database lands here. Mount a volume, or set DATABASE_URL.
WORKDIR /data
VOLUME /data
ENV HOST=0.0.0.0 PORT=8080
EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import os, urllib.request as u; u.urlopen('http://127.0.0.1:' + os.environ['PORT'] + '/healthz')"]
CMD ["lgcompat", "serve"]
