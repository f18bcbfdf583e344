import asyncio
import random

from headwater.workflows.request_batching import BATCH_ROWS, Batcher


def answers(requests):
    """Each request's squares or its error, and the size of each call."""
    sizes = []

    def squares(inputs):
        sizes.append(len(inputs["x"]))
        if min(inputs["x"]) < 0:
            raise ValueError(min(inputs["x"]))
        return {"y": [x * x for x in inputs["x"]]}

    async def all_at_once():
        batcher = Batcher(squares)
        return await asyncio.gather(*(batcher({"x": x}) for x in requests), return_exceptions=True)

    return asyncio.run(all_at_once()), sizes


def test_concurrent_requests_share_a_call():
    assert answers([[1], [2, 3], [4]]) == ([{"y": [1]}, {"y": [4, 9]}, {"y": [16]}], [4])


def test_each_request_gets_its_own_answer_or_its_own_error():
    rng = random.Random(0)
    for _ in range(20):
        requests = [rng.choices(range(999), k=rng.choice([1, 1, 5, 256, 600])) for _ in range(30)]
        bad = rng.sample(range(30), rng.randrange(5))
        for number in bad:
            requests[number][-1] = -1 - number
        results, sizes = answers(requests)
        assert max(sizes) <= BATCH_ROWS
        for number, (request, result) in enumerate(zip(requests, results, strict=True)):
            if number in bad:
                assert result.args == (-1 - number,)
            else:
                assert result == {"y": [x * x for x in request]}


def test_a_request_that_is_given_up_holds_up_no_other():
    async def one_gives_up():
        batcher = Batcher(lambda inputs: inputs)
        tasks = [asyncio.create_task(batcher({"x": [x]})) for x in range(3)]
        await asyncio.sleep(0)
        tasks[0].cancel()
        return await asyncio.wait_for(asyncio.gather(*tasks[1:]), 60)

    assert asyncio.run(one_gives_up()) == [{"x": [1]}, {"x": [2]}]
