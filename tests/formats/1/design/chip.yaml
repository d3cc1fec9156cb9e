# A small die, in the form of tt-metal's SoC descriptors.
arch_name: WORMHOLE_B0
grid: {x_size: 4, y_size: 5}
pcie: [0-0]
dram: [[0-1, 0-2], [0-3, 0-4]]
dram_views:
  - {channel: 0, worker_endpoint: [0, 1]}
  - {channel: 1, worker_endpoint: [1, 0]}
  - {channel: 1, worker_endpoint: 0}
dram_view_size: 268435456
functional_workers: [
  1-1, 2-1, 3-1,
  1-2, 2-2, 3-2,
  1-3, 2-3, 3-3,
  1-4, 2-4, 3-4,
]
worker_l1_size: 524288
