import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime

words = {"streaming": False, "data_type": MemcpyDataType.MEMCPY_32BIT, "order": MemcpyOrder.ROW_MAJOR}
runtime = SdkRuntime("out")
runtime.load()
runtime.run()
runtime.launch("compute", nonblock=False)
answer = np.zeros(1, np.uint32)
runtime.memcpy_d2h(answer, runtime.get_id("answer"), 0, 0, 1, 1, 1, **words, nonblock=False)  # waits
runtime.stop()
