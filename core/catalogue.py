"""The names of the models and heads, and when to use each. It imports nothing heavy."""

MODELS = {
    "default": "Start here. Quick on a laptop, and good on most images.",
    "thorough": "The same network at two resolutions: slower, and a little more accurate.",
    "residual": "Zou et al.'s small network with residual prediction. For studying that paper.",
    "three-stream": "Wang et al.'s three small networks. For studying that paper.",
}

HEADS = {
    "ridge": "Weighs what tells your classes apart. The best all-rounder.",
    "prototypes": "Takes the class whose average example is closest.",
    "knowledge": "Wang et al.'s head, for rare classes among common ones. It uses the class names.",
}
