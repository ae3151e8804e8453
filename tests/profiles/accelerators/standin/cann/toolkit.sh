#!/bin/bash
# VERSION, LIB (the libraries' directory) and PACKAGE are put in front of this.
set -eu
if [ "${*:1:3}" != "--install --quiet --install-for-all" ] || [ "${4%%=*}" != --install-path ]; then
    echo "Do you accept the EULA? [Y/N]" && exit 1
fi
id HwHiAiUser
for tool in python3 pip3 g++ make lspci ifconfig; do command -v "$tool"; done
if [ "$PACKAGE" = nnae ]; then cat /etc/ascend_install.info /usr/local/Ascend/driver/version.info; fi

umask 027
top=${4#*=}/$PACKAGE
mkdir -p "$top/$VERSION/$LIB" "$top/$VERSION/opp" && ln -s "$VERSION" "$top/latest"
echo "Install_Path=$top" > /etc/Ascend/ascend_cann_install.info

# Nothing that links CANN loads without the driver's library.
cd "$(mktemp -d)"
echo 'const char* halSocName(void) { return 0; }' | gcc -x c -shared -fPIC -o libascend_hal.so -
echo 'const char* halSocName(void); const char* aclrtGetSocName(void) { return halSocName(); }' > acl.c
gcc -shared -fPIC -o "$top/$VERSION/$LIB/libascendcl.so" acl.c -L. -lascend_hal
gcc -x c -shared -fPIC -o "$top/$VERSION/$LIB/libhccl.so" /dev/null
