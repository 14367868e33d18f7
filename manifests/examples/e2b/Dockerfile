# An image with what code for E2B expects of the template "base": bash, git, Python, and a user "user" who may use sudo.
# It needs nothing of Seedbed's, because the seedlet adds the agent to the Pod.
FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git procps python3 sudo && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 --shell /bin/bash user && \
    echo 'user ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/user && \
    ln -s python3 /usr/bin/python
# The container runs as root, so that a call can choose its user. Commands run as "user" unless they ask for another.
CMD ["sleep", "inf"]
