# shellcheck shell=bash
# Real servers for a test, on 127.0.0.1 and a port that is free. Load `command` first.

# Debian keeps nginx where only root looks.
PATH=$PATH:/usr/sbin

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# prepare_nginx [WORKERS]: sets the array NGINX to a command that serves URL until it gets SIGTERM.
# It starts nothing. Under root, the workers run as nobody.
# shellcheck disable=SC2034
prepare_nginx() {
    local port
    port=$(free_port)
    sed "s/:8080;/:$port;/; s/worker_processes 2/worker_processes ${1:-2}/" \
        "$ROOT/examples/nginx.conf" >nginx.conf
    NGINX=(nginx -p "$PWD" -c nginx.conf)
    URL=http://127.0.0.1:$port/
}

# Waits until URL answers, for at most 20 s.
await_url() {
    curl --silent --fail --noproxy '*' --output /dev/null --max-time 5 --retry 20 --retry-delay 1 \
        --retry-max-time 20 --retry-connrefused "$URL"
}
