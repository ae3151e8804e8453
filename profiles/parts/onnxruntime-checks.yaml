description: add, matmul and conv2d in float16 and float32, on the CPU and on each of the profile's devices
vars:
  checks_need:
    help: The device (cuda or npu) without which ONNX Runtime cannot be imported. Its checks are skipped where there is none.
checks:
  - {op: add, framework: onnxruntime, needs: '${{ checks_need }}'}
  - {op: matmul, framework: onnxruntime, needs: '${{ checks_need }}'}
  - {op: conv2d, framework: onnxruntime, needs: '${{ checks_need }}'}
