#!/usr/bin/env bats
# shellcheck disable=SC2016
# Each form of the recipe is read by the real tool, and the program says what it was given.
load ../support/command

AWKWARD='a "b" $HOME ${x} \n \\ 100% %h #c it'\''s `d` é'

# The program asks jemalloc itself for its setting.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    cat >witness.c <<'END'
#include <stdio.h>
#include <stdlib.h>
int mallctl(const char *, void *, size_t *, void *, size_t) __attribute__((weak));
int main(int count, char **words)
{
    unsigned arenas = 0;
    size_t size = sizeof arenas;
    if (mallctl)
        mallctl("opt.narenas", &arenas, &size, NULL, 0);
    printf("n %u %s %s\n", arenas + 1, getenv("PYTHONMALLOC"), getenv("NOTE"));
}
END
    cc -o witness witness.c
}

# recipe ALLOCATOR: leaves a file for each form
recipe() {
    PYTHONMALLOC=malloc "$HARNESS" time --rounds=3 --json=r.json --allocator="j=$1" \
        --allocator-env=j:MALLOC_CONF=narenas:7 --allocator-env="j:NOTE=$AWKWARD" \
        --metric='n:higher:n ([0-9]+)' -- "$BATS_FILE_TMPDIR/witness"
    for form in shell dockerfile systemd package; do
        jq -r ".deploy.$form" r.json >"$form"
    done
    SEEN="n 8 malloc $AWKWARD"
}

# copy_in PROGRAM...: with their libraries, into the folder `root`
copy_in() {
    mkdir -p root
    { printf '%s\n' "$@" && ldd "$@" | grep -oP '\s\K/\S+(?= \()'; } | sort -u | xargs cp -L --parents -t root
}

# Builds the recipe on that folder, and runs the program in the build's last step.
build_image() {
    printf '%s\n' 'FROM scratch' 'COPY root /' "$(cat dockerfile)" "RUN [\"$BATS_FILE_TMPDIR/witness\"]" >Dockerfile
    buildah --root "$PWD/store" --runroot "$PWD/run" --storage-driver vfs build --isolation chroot --pull-never .
}

@test "the line for a shell loads the allocator and its settings, and the package has the library" {
    recipe jemalloc
    equal "$(env -i sh shell)" "$SEEN"
    for name in jemalloc mimalloc tcmalloc tbbmalloc; do
        "$HARNESS" time --rounds=3 --json=r.json --allocator=$name --metric='n:higher:n ([0-9]+)' -- \
            sh -c 'echo n $((${#LD_PRELOAD} + 1))'
        library=$(jq -r .deploy.shell r.json | grep -oP '^LD_PRELOAD=\Klib[a-z_]+\.so\.\d+(?= )')
        dpkg-query -W -f '${Package} ${Provides}\n' "$(dpkg -S "*/$library" | cut -d: -f1)" |
            grep -w "$(jq -r .deploy.package r.json)"
    done
}

# The image has no registry behind it, so a stand-in for apt-get installs the package's library.
@test "so do the lines for a Dockerfile, with Debian's library or one's own" {
    recipe jemalloc
    library=$(dpkg -L "$(cat package)" | grep '\.so\.2$')
    copy_in /bin/sh /bin/cp "$BATS_FILE_TMPDIR/witness" "$library"
    mv "root$library" "root/$(cat package)"
    mkdir -p root/usr/bin
    printf '%s\n' '#!/bin/sh' "for word; do [ ! -f /\$word ] || /bin/cp /\$word $library; done" >root/usr/bin/apt-get
    chmod +x root/usr/bin/apt-get
    run -0 build_image
    contains "$output" "$SEEN"

    cp "$library" 'lib$my.so.1.2'
    ln -s 'lib$my.so.1.2' 'lib$my.so.1'
    recipe './lib$my.so.1.2'
    lacks "$(cat dockerfile)" so.1.2
    run -0 build_image
    contains "$output" "$SEEN"
}

@test "glibc in place of a linked allocator needs nothing in the image" {
    unset GLIBC_TUNABLES
    echo 'int main(void) { return puts(getenv("LD_PRELOAD") && strstr(getenv("LD_PRELOAD"), "libc.so") ? "n 2" : "n 1") < 0; }' |
        cc -o linked -include stdio.h -include stdlib.h -include string.h -x c - -Wl,--no-as-needed -l:libjemalloc.so.2
    "$HARNESS" time --rounds=3 --json=r.json --allocator=system --metric='n:higher:n (.)' -- ./linked
    equal "$(jq -r .deploy.dockerfile r.json | cut -d. -f1)" 'ENV LD_PRELOAD="libc'
}

# A running manager needs control groups of its own, so systemd only loads the unit, and lists the
# environment that it would give.
@test "so do the lines for a systemd unit" {
    recipe jemalloc
    printf '%s\n' "$(cat systemd)" ExecStart=/bin/true >witness.service
    equal "$(systemd-analyze verify ./witness.service 2>&1)" ''
    mapfile -t variables < <(SYSTEMD_LOG_LEVEL=debug systemd-analyze verify ./witness.service 2>&1 |
        sed -n 's/^\s*Environment: //p')
    equal "$(env -i "${variables[@]}" "$BATS_FILE_TMPDIR/witness")" "$SEEN"
}
