"""What the end of a file's name shows it to be. Each is a set of alternatives for a pattern."""

_WEIGHTS = (
    "safetensors|ckpt|pth?|bin|pkl|pickle|npy|npz|h5|keras|onnx|gguf|distcp|msgpack"
    "|cbm|tflite|caffemodel|solverstate|pdparams|pdopt"
)
_MEDIA = "png|jpe?g|gif|webp|bmp|tiff?|svg|pdf|mp[34]|wav|flac|ogg|avi|dcm|nii"
BINARY = f"{_WEIGHTS}|{_MEDIA}|arrow|pyc|so|ttf|woff2?"
SOURCE_CODE = "py[iwx]?|pxd|[ch]pp|cc|cuh?|[jt]sx?|java|go|lua|css|vue|kt|swift|scala|rb|php|dart"
# People end the names of logs and data so too: `.jl` is also JSON lines.
PERHAPS_SOURCE_CODE = "[chmr]|rs|cs|hs|jl|sql|lean"
