import sys
from datetime import timedelta

import numpy as np
import pytest

from meshwright.engine.diagnostics import DiagnosticError
from meshwright.engine.hosts.cclo import (
    ArithConfig,
    CfgFunc,
    Cluster,
    CompressionFlags,
    DataType,
    DeviceType,
    ErrorCode,
    HostFlags,
    Operation,
    Options,
    ReduceFunction,
    StreamFlags,
    TimeoutStatus,
)
from support.card_designs import write_design
from support.cards import expected


@pytest.fixture(autouse=True)
def _keep_the_excepthook(monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)


def floats(*values):
    return np.array(values, np.float32)


def send(cclo, peer, values, **more):
    return cclo.start(Options(Operation.send, len(values), root_src_dst=peer, addr_0=cclo.buffer(values), **more))


def receive(cclo, peer, count, **more):
    buffer = cclo.buffer(np.zeros(count, np.float32))
    return cclo.start(Options(Operation.recv, count, root_src_dst=peer, addr_2=buffer, **more)), buffer


def configure(cclo, function, value):
    return cclo.get_retcode(cclo.call(Options(Operation.config, value, cfg_function=function)))


def hang(cluster):
    with pytest.raises(DiagnosticError) as raised:
        cluster.stop()
    return raised.value.diagnostics[0]


@pytest.mark.parametrize("host", [False, True])
@pytest.mark.parametrize(
    "operation", ["bcast", "scatter", "gather", "reduce", "allgather", "allreduce", "reduce_scatter", "alltoall"]
)
def test_each_rank_calls_a_collective(operation, host):
    blocks = 3 if operation in ("scatter", "reduce_scatter", "alltoall") else 1
    given = list(np.random.default_rng(0).integers(0, 99, (3, blocks * 4)))

    def rank(cclo):
        source, result = cclo.buffer(given[cclo.rank], host), cclo.buffer(np.zeros(12, np.int64), host)
        options = Options(
            operation, 4, root_src_dst=1, reduce_function=ReduceFunction.MAX, addr_0=source, addr_2=result
        )
        options.host_flags = host and HostFlags.OP0_HOST | HostFlags.RES_HOST
        assert cclo.get_retcode(cclo.call(options)) == 0
        cclo.call(Options(Operation.barrier))
        return result.read()

    with Cluster([5, 6, 40]) as cluster:
        for got, wanted in zip(cluster.each(rank), expected(operation, given, 1, "max"), strict=True):
            assert not got.any() if wanted is None else got[: wanted.size].tolist() == wanted.tolist()


def test_the_life_of_a_request(capsys):
    first, second = Cluster(2)
    request, buffer = receive(second, 0, 2, tag=7)
    assert (request.id, second.test(request), second.get_duration(request)) == (1, False, 0)
    assert second.wait(request, 0.01) is second.wait(request, timedelta(microseconds=10)) is TimeoutStatus.timeout
    assert second.get_retcode(request) is ErrorCode.NOT_READY_ERROR
    second.printDebug()
    assert "1 recv(2 float32, from 0): pending" in capsys.readouterr().out
    send(first, 1, floats(1.5, 2.5), tag=7)
    assert second.wait(request, 1) is TimeoutStatus.no_timeout
    assert (second.test(request), second.get_retcode(request), buffer.read().tolist()) == (True, 0, [1.5, 2.5])
    assert 20_000 < second.get_duration(request) < 22_000
    assert round(second.read(0x1FF0) / 1.35) == second.get_duration(request)
    second.free_request(request)
    assert (second.test(request), second.get_duration(request)) == (True, 0)


def test_the_device_and_its_exchange_memory():
    (cclo,) = Cluster([17])
    assert (cclo.get_base_addr(), cclo.get_device_type(), cclo.read(0x1FF8)) == (0, DeviceType.sim_device, 17)
    cclo.write(0x40, 0xDEADBEEF)
    assert cclo.read(0x40) == 0xDEADBEEF
    assert 100 < cclo.get_duration(cclo.call(Options())) < 1000
    for function, flag in ((CfgFunc.reset_periph, 0), (CfgFunc.enable_pkt, 1)):
        assert (configure(cclo, function, 0), cclo.read(0x1FF4)) == (0, flag)
    with pytest.raises(DiagnosticError, match="0x2000 is not the offset of a word"):
        cclo.read(0x2000)


def test_return_codes_have_accl_bits():
    cluster = Cluster(2)
    cclo, small = cluster[0], cluster[0].buffer(floats(1, 2))
    assert configure(cclo, CfgFunc.set_max_eager_msg_size, 512) == 1 << 16 == cclo.read(0x1FFC)
    assert configure(cclo, CfgFunc.set_max_rendezvous_msg_size, 1024) == 1 << 17
    assert cclo.get_retcode(cclo.call(Options(99))) == 1 << 14
    assert (
        cclo.get_retcode(cclo.call(Options("alltoall", compress_dtype="float16", addr_0=small, addr_2=small)))
        == 1 << 14
    )
    assert configure(cclo, CfgFunc.set_timeout, 5000) == 0
    request, _ = receive(cclo, 1, 1)
    cclo.wait(request)
    assert cclo.get_retcode(request) == 1 << 11
    cclo.call(Options(Operation.copy, 3, addr_0=small, addr_2=small))
    assert [each.message for each in cluster.stop()] == ["copy on rank 0 ended with DMA_SIZE_ERROR"]
    assert ErrorCode.DMA_TAG_MISMATCH_ERROR == 1 << 26


def test_an_arith_config_decides_the_precision():
    (cclo,) = Cluster(1)
    big, one, total = (cclo.buffer(floats(value)) for value in (2048, 1, 0))

    def combine(address):
        options = Options("combine", addr_0=big, addr_1=one, addr_2=total, arithcfg_addr=address)
        options.compress_dtype, options.compression_flags = DataType.float16, CompressionFlags.ETH_COMPRESSED
        return cclo.get_retcode(cclo.call(options)), total.read()[0]

    wide = ArithConfig(4, 2, 0, 0, 1, False, [0, 5])
    with pytest.raises(DiagnosticError, match="has no address yet"):
        wide.addr()
    wide.set_exchmem(0x200)
    assert (cclo.store(wide), wide.addr(), cclo.read(0x204)) == (0x200, 0x200, 2)
    assert (combine(0), combine(0x200)) == ((0, 2048), (0, 2049))
    assert combine(cclo.store(ArithConfig(4, 2, 0, 0, 1, True, [2, 7])))[0] is ErrorCode.ARITH_ERROR
    assert combine(0x800)[0] is ErrorCode.COMPRESSION_ERROR


def test_compression_rounds_what_is_sent():
    first, second = Cluster(2)
    send(first, 1, floats(0.1), compress_dtype=DataType.float16)
    request, buffer = receive(second, 0, 1, compress_dtype=DataType.float16)
    second.wait(request)
    assert buffer.read()[0] == np.float16(0.1) != buffer.dtype.type(0.1)


def test_streams_feed_a_call_and_take_its_result():
    first, second = Cluster(2)
    flags = StreamFlags.OP0_STREAM | StreamFlags.RES_STREAM
    copy = first.start(Options("copy", 2, stream_flags=flags, data_type_io_0="float32", data_type_io_2="float32"))
    put = first.start(Options("send", 1, root_src_dst=1, stream_flags=flags, data_type_io_0="float32"))
    assert first.wait(copy, 0.01)
    first.push(floats(1, 2, 3))
    first.wait(put)
    second.call(Options())
    assert (first.pop().tolist(), second.pop().tolist(), first.pop().size) == ([1, 2], [3], 0)


def test_a_communicator_renumbers_its_ranks():
    cluster = Cluster(4)
    comm = cluster.create_communicator([3, 0, 2])
    buffers = [cclo.buffer(floats(cclo.rank)) for cclo in cluster]
    for rank in (0, 2, 3):
        cluster[rank].start(Options("bcast", comm=comm, addr_0=buffers[rank], algorithm="ring"))
    assert cluster.stop() == []
    assert [buffer.read()[0] for buffer in buffers] == [3, 1, 3, 3]
    with pytest.raises(DiagnosticError, match="rank 1 is not in communicator 1"):
        cluster[1].start(Options("barrier", comm=comm))


def test_waitfor_orders_requests_across_ranks():
    first, second, third = Cluster(3)
    request, _ = receive(second, 0, 1)
    later = third.start(Options(waitfor=[request]))
    assert third.wait(later, 0.1) is TimeoutStatus.timeout
    send(first, 1, floats(1))
    assert third.wait(later, 0.1) is TimeoutStatus.no_timeout


def test_ranks_side_by_side_can_poll_and_time_out():
    def rank(cclo):
        request, buffer = receive(cclo, 1 - cclo.rank, 1) if cclo.rank else (cclo.start(Options()), None)
        if cclo.rank == 0:
            cclo.wait(request)
            return cclo.wait(send(cclo, 1, floats(9)), 1e-6)
        while not cclo.test(request):
            pass
        return buffer.read()[0]

    assert Cluster(2).each(rank) == [TimeoutStatus.timeout, 9]


def test_an_unmatched_receive_names_both_ranks():
    cluster = Cluster([24, 25, 26])
    receive(cluster[1], 2, 4)
    receive(cluster[0], 1, 4)
    found = hang(cluster)
    assert found.message == (
        "rank 1 (core 25) waits in recv(4 float32, from 2) for rank 2 (core 26) to send; "
        "that core has nothing left to do"
    )
    assert (found.span.file, found.pes, found.notes[0].message) == (
        __file__,
        ((1, 2), (2, 2)),
        "waiting in turn: core 24",
    )


def test_two_large_sends_wait_for_each_other_unless_they_are_eager():
    def exchange(eager_bytes):
        cluster = Cluster(2)
        for cclo in cluster:
            configure(cclo, CfgFunc.set_max_eager_msg_size, eager_bytes)
            send(cclo, 1 - cclo.rank, np.ones(300, np.float32))
            receive(cclo, 1 - cclo.rank, 300)
        return cluster

    found = hang(exchange(1024))
    assert (found.code, found.message) == ("deadlock", "ranks 0, 1 wait for each other")
    assert found.waits == (((0, 0), (1, 0)), ((1, 0), (0, 0)))
    assert "a message of over 1,024 bytes is not buffered" in found.notes[0].message
    assert exchange(2048).stop() == []


def test_small_sends_wait_for_receive_buffers():
    cluster = Cluster(2)
    requests = [send(cluster[0], 1, floats(number)) for number in range(17)]
    assert [cluster[0].wait(request, 1) for request in requests[-2:]] == [0, 1]
    receive(cluster[1], 0, 1)
    assert "rank 1 (core 1) never received the 1 element that rank 0 (core 0) sent" in cluster.stop()[0].message


@pytest.mark.parametrize(
    ("count", "tag", "message"),
    [
        (2, 6, "for tag 6, but the next message from rank 0 (core 0) has tag 5"),
        (3, 5, "rank 0 sent 2 float32, and rank 1 expects 3"),
    ],
)
def test_a_receive_that_does_not_match_says_how(count, tag, message):
    cluster = Cluster(2)
    send(cluster[0], 1, floats(1, 2), tag=5)
    receive(cluster[1], 0, count, tag=tag)
    assert message in hang(cluster).message


def test_a_mismatched_collective_names_both_ranks():
    def rank(cclo):
        buffer = cclo.buffer(floats(1, 2))
        cclo.call(Options("reduce", 2, root_src_dst=cclo.rank // 2, addr_0=buffer, addr_2=buffer))

    with pytest.raises(
        DiagnosticError, match=r"rank 2 calls reduce\(.*root 1, flat\) where rank 0 calls reduce\(.*root 0"
    ):
        Cluster(3).each(rank)


def test_a_rank_that_skips_a_collective_is_named():
    with pytest.raises(DiagnosticError, match=r"rank 0 \(core 0\) waits in barrier\(flat\) for rank 2 .*nothing left"):
        Cluster(3).each(lambda cclo: cclo.rank == 2 or cclo.call(Options("barrier")))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"scenario": "allreduse"}, "did you mean 'allreduce'"),
        ({"addr_2": None}, "copy needs a buffer in addr_2"),
        ({"count": 0}, "count must be at least 1"),
        ({"scenario": "bcast", "root_src_dst": 1}, "the ranks are 0 to 0"),
        ({"compress_dtype": "int32"}, "the only compression is float32 to float16"),
        ({"host_flags": HostFlags.RES_HOST}, "addr_2 is on the host, and it is not"),
        ({"stream_flags": StreamFlags.OP0_STREAM}, "give data_type_io_0"),
        ({"scenario": "alltoall", "algorithm": "tree"}, "it offers flat"),
    ],
)
def test_a_bad_call_is_refused(fields, message):
    (cclo,) = Cluster(1)
    buffer = cclo.buffer(floats(1))
    with pytest.raises(DiagnosticError, match=message):
        cclo.call(Options(**{"scenario": "copy", "addr_0": buffer, "addr_2": buffer, **fields}))


DESIGN = """groups.g = { cores = [40, 2, 17] }
tensors.A = { shape = [3, 4], dtype = "bf16", group = "g", data = "arange(12)" }
tensors.W = { shape = [96, 32], dtype = "bfp8_b", group = "g" }
tensors.one = { shape = [4], at = [2, 0] }"""


@pytest.mark.parametrize(("function", "row"), [("sum", [12, 15, 18, 21]), ("max", [8, 9, 10, 11])])
def test_a_cclo_reduces_a_designs_tensor_of_bfloat16(tmp_path, function, row):
    def rank(cclo):
        shard = cclo.tensor("A")
        options = Options("allreduce", shard.size, reduce_function=function, addr_0=shard, addr_2=shard)
        options.data_type_io_0 = "bfloat16"
        return cclo.get_retcode(cclo.call(options)), cclo.core

    with Cluster.from_design(write_design(tmp_path, DESIGN), "g") as cluster:
        assert cluster.each(rank) == [(0, 40), (0, 2), (0, 17)]
        assert (str(cluster.tensor("A").dtype), cluster.tensor("A").tolist()) == ("bfloat16", [row] * 3)


@pytest.mark.parametrize(
    ("name", "message"), [("a", "did you mean 'A'"), ("W", "takes no block floats"), ("one", "has no shard of one")]
)
def test_a_tensor_that_a_rank_cannot_have(tmp_path, name, message):
    with pytest.raises(DiagnosticError, match=message):
        Cluster.from_design(write_design(tmp_path, DESIGN), "A")[0].tensor(name)
