# shellcheck shell=bash
# bash reads this before each build step, through BASH_ENV.
unset BASH_ENV

# conda's compilers are found, and find conda's libraries, through the variables that their activation scripts set.
set +e
export CONDA_PREFIX=/opt/conda
for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
    # shellcheck source=/dev/null
    if [ -f "$script" ]; then . "$script" > /dev/null; fi
done
set -e

# One job for each core, but no more than fit in memory.
if [ -z "${JOBS:-}" ]; then
    megabytes=$(awk '/^MemAvailable/ { print int($2 / 1000) }' /proc/meminfo)
    for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
        if read -r limit 2> /dev/null < "$file" && [ "$limit" != max ] && ((limit / 1000000 < megabytes)); then
            megabytes=$((limit / 1000000))
        fi
    done
    JOBS=$((megabytes / ${MB_PER_JOB:-1000}))
    JOBS=$((JOBS < 1 ? 1 : JOBS > $(nproc) ? $(nproc) : JOBS))
fi
export JOBS

# So that a failure inside $(...) is one too. bash has had this since 4.4.
shopt -s inherit_errexit 2> /dev/null || true
