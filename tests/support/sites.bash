# shellcheck shell=bash

# site NAME: the file and line that tests/programs/sites.c marks with that name.
site() {
    echo "tests/programs/sites.c:$(grep -n "site: $1 " "$ROOT/tests/programs/sites.c" | cut -d: -f1)"
}
