/* Runs a command under the rules of Docker's default seccomp profile that bear on us: personality
 * takes only a few values, so `setarch -R` fails, and some calls are not there at all.
 * WITHOUT_SECCOMP takes that call away too, as some sandboxes do, and WITHOUT_SET_MM is a kernel
 * without CONFIG_CHECKPOINT_RESTORE. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define IF_EQUAL(value, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), RETURN(action)
#define REFUSE(call) IF_EQUAL(SYS_##call, SECCOMP_RET_ERRNO | EPERM)

int main(int count, char **arguments)
{
    struct sock_filter rules[] = {
        LOAD(nr),
        IF_EQUAL(SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS),
        IF_EQUAL(SYS_seccomp,
                 getenv("WITHOUT_SECCOMP") ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_ALLOW),
        REFUSE(unshare),
        REFUSE(mount),
        REFUSE(kcmp),
        REFUSE(pidfd_getfd),
        REFUSE(perf_event_open),
        REFUSE(userfaultfd),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 4),
        LOAD(args[0]),
        IF_EQUAL(PR_SET_MM,
                 getenv("WITHOUT_SET_MM") ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_ALLOW),
        RETURN(SECCOMP_RET_ALLOW),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 1, 0),
        RETURN(SECCOMP_RET_ALLOW),
        LOAD(args[0]),
        IF_EQUAL(0, SECCOMP_RET_ALLOW),
        IF_EQUAL(8, SECCOMP_RET_ALLOW),
        IF_EQUAL(0x20000, SECCOMP_RET_ALLOW),
        IF_EQUAL(0x20008, SECCOMP_RET_ALLOW),
        IF_EQUAL(0xffffffff, SECCOMP_RET_ALLOW),
        RETURN(SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    /* Docker lets set-uid programs work, which a filter can do only if a privileged user sets it.
     */
    if (count > 1 && (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 ||
                      (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)))
        execvp(arguments[1], arguments + 1);
    perror("as_in_docker COMMAND");
    return 127;
}
