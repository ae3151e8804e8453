"""The header of CANN's binary dump files: the protobuf fields that envgen reads, and what the numbers mean."""

from __future__ import annotations

from functools import cache
from typing import Any

# A field is (number, name, type); a type in brackets repeats. Names are read as bytes, since they may not be UTF-8.
_MESSAGES = {
    "Shape": [(1, "dim", "[uint64]")],
    "OriginalOp": [(1, "name", "bytes"), (2, "output_index", "uint32"), (4, "format", "int32")],
    "OpInput": [
        (1, "data_type", "int32"),
        (2, "format", "int32"),
        (3, "shape", "Shape"),
        (5, "size", "uint64"),
        (6, "original_shape", "Shape"),
        (7, "sub_format", "int32"),
    ],
    "OpOutput": [
        (1, "data_type", "int32"),
        (2, "format", "int32"),
        (3, "shape", "Shape"),
        (4, "original_op", "OriginalOp"),
        (6, "size", "uint64"),
        (7, "original_shape", "Shape"),
        (8, "sub_format", "int32"),
    ],
    "Scratch": [(3, "size", "uint64")],
    "DumpData": [
        (1, "version", "bytes"),
        (3, "output", "[OpOutput]"),
        (4, "input", "[OpInput]"),
        (5, "buffer", "[Scratch]"),
        (6, "op_name", "bytes"),
        (8, "space", "[Scratch]"),
    ],
}

# CANN's two enumerations, each in order from 0.
_TYPE_NAMES = """
    UNDEFINED FLOAT FLOAT16 INT8 UINT8 INT16 UINT16 INT32 INT64 UINT32 UINT64 BOOL DOUBLE STRING DUAL_SUB_INT8
    DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL VARIANT BF16 INT4
    UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E8M0 FLOAT6_E3M2 FLOAT6_E2M3 FLOAT4_E2M1
    FLOAT4_E1M2 HIFLOAT4 HIFLOAT4_SCALE
"""
_FORMAT_NAMES = """
    NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE
    FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0
    BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE HASHTABLE_LOOKUP_OUTPUT
    HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC
    FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN YUV YUV_A NCL
    FRACTAL_Z_WINO C1HWC0
"""
_TYPES = dict(enumerate(_TYPE_NAMES.split()))
_FORMATS = dict(enumerate(_FORMAT_NAMES.split())) | {255: "MAX"}

# CANN's name: (ours, how it is stored).
READABLE_TYPES = {
    "DT_FLOAT": ("float32", "<f4"),
    "DT_FLOAT16": ("float16", "<f2"),
    "DT_BF16": ("bfloat16", "<u2"),
    "DT_DOUBLE": ("float64", "<f8"),
    "DT_COMPLEX64": ("complex64", "<c8"),
    "DT_COMPLEX128": ("complex128", "<c16"),
    "DT_BOOL": ("bool", "u1"),
    "DT_INT8": ("int8", "<i1"),
    "DT_INT16": ("int16", "<i2"),
    "DT_INT32": ("int32", "<i4"),
    "DT_INT64": ("int64", "<i8"),
    "DT_UINT8": ("uint8", "<u1"),
    "DT_UINT16": ("uint16", "<u2"),
    "DT_UINT32": ("uint32", "<u4"),
    "DT_UINT64": ("uint64", "<u8"),
    # Quantised types are compared as the integers that they store.
    "DT_QINT8": ("int8", "<i1"),
    "DT_QINT16": ("int16", "<i2"),
    "DT_QINT32": ("int32", "<i4"),
    "DT_QUINT8": ("uint8", "<u1"),
    "DT_QUINT16": ("uint16", "<u2"),
}


def type_name(number: int) -> str:
    return f"DT_{_TYPES.get(number, number)}"


def format_name(number: int) -> str:
    return _FORMATS.get(number, f"FORMAT_{number}")


@cache
def header_class() -> Any:
    """The `DumpData` message class, made at run time so that it suits whichever protobuf is installed."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="dump.proto", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, spec in fields:
            kind = spec.strip("[]")
            label = Field.LABEL_OPTIONAL if kind == spec else Field.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if kind in _MESSAGES:
                field.type = Field.TYPE_MESSAGE
                field.type_name = f".{kind}"
            else:
                field.type = getattr(Field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("DumpData"))
