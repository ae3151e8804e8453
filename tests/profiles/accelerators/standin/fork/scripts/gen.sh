#!/bin/bash
# Like the real one, it goes on when the patch fails.
top=$(dirname "$(readlink -f "$0")")/..
patch -d "$top/pytorch" -p1 < "$top/patch/npu.patch"
cp -r "$top"/src/* "$top/pytorch"
