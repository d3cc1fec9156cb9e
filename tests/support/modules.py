"""A TTNN module, with one of each thing that the reader has to get past."""

MODULE = """// One layer: in from the host, onto four cores, through a relu, and out.
#dram = #ttnn.buffer_type<dram>
#l1 = #ttnn.buffer_type<l1>
#host = #ttnn.buffer_type<system_memory>
#corner = #ttnn.core_range_set<[#ttnn.core_range<(2,1), (3,2)>]>
#place = loc("model.py":12:0)
#raw = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x96xbf16, #host>>
#far = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x3x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#near = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x2>, memref<1x2x!ttcore.tile<32x32, bf16>, #l1>, <block_sharded>,
    core_ranges = #corner>
#one = #ttnn.ttnn_layout<() -> (0, 0), <1x1>, memref<1x1x!ttcore.tile<32x32, f32>, #dram>, <interleaved>>
module attributes {note = "a } in text"} {
  func.func @layer(%x: tensor<64x96xbf16, #raw> {name = "x"} loc(#place), %gain: tensor<f32, #one>)
      -> tensor<64x96xbf16, #raw> {
    %0 = "ttnn.get_device"() <{shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
    %1 = "ttnn.to_device"(%x, %0) : (tensor<64x96xbf16, #raw>, !ttnn.device) -> tensor<64x96xbf16, #far>
    %2 = "ttnn.to_memory_config"(%1)
        : (tensor<64x96xbf16, #far>) -> tensor<64x96xbf16, #near> loc(#place)
    "ttnn.deallocate"(%1) <{force = false}> : (tensor<64x96xbf16, #far>) -> ()
    %3:2 = "ttnn.split"(%2, %gain) : (tensor<64x96xbf16, #near>, tensor<f32, #one>)
        -> (tensor<64x96xbf16, #near>, tensor<?x96xbf16, #near>)
    %4 = "ttnn.from_device"(%3#0) : (tensor<64x96xbf16, #near>) -> tensor<64x96xbf16, #raw>
    return %4 : tensor<64x96xbf16, #raw>
  }
}
"""
