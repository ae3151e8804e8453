#!/bin/sh
# A self-extracting archive, which takes makeself's options. Its own installer finds no driver.
if [ "$1 $2" != "--noexec --target" ]; then
    echo "Failed to verify gcc version. See log at /var/log/cuda-installer.log for details." >&2
    exit 1
fi
mkdir -p "$3" && sed '1,/^exit$/d' "$0" | tar -x -C "$3"
exit
