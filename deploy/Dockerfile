# From the root of a clone: docker build --file deploy/Dockerfile --tag theatergen .
FROM python:3.14-slim
# KubeRay's probes use wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY theatergen /source/theatergen
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[cluster]' && useradd --create-home theater
USER theater
WORKDIR /home/theater
