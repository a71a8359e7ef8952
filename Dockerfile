FROM python:3.12-slim

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /src/
COPY graphmend /src/graphmend
RUN pip install --no-cache-dir /src && rm -rf /src

# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 1000 --create-home graphmend \
    && install -d -o graphmend -g graphmend -m 700 /var/lib/graphmend
USER graphmend
WORKDIR /home/graphmend
ENV GRAPHMEND_WORK=/var/lib/graphmend

ENTRYPOINT ["graphmend"]
CMD ["worker"]
