FROM python:3.11-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/revtide && /opt/revtide/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/revtide /opt/revtide
RUN useradd --uid 10001 --create-home --home-dir /var/lib/revtide revtide
ENV PATH=/opt/revtide/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/revtide
ENTRYPOINT ["revtide"]
CMD ["--help"]
