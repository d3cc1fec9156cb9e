from meshwright.engine.hosts.scripts import RefusedImportError

raise RefusedImportError(__name__, "it drives a cluster, and meshwright only simulates; use cslc and sdkruntimepybind")
