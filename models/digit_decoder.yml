title: Digit decoder
description: A three-layer Llama-style decoder with a KV cache that draws a digit pixel by pixel.
license: Apache-2.0
task: text-generation
tags: [transformer, generation]
dims: {sequence: 64, past_sequence: 0}
