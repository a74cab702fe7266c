import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wsbridge.asr.parakeet.encoding_cache import EncodingCache


def test_concurrent_requests_for_equal_audio_share_one_encoding():
    def encode_audio(audio):
        encoded_values.append(audio[0])
        time.sleep(0.05)
        return 2 * audio

    encoded_values, cache = [], EncodingCache(encode_audio)
    with ThreadPoolExecutor(4) as pool:
        encodings = list(pool.map(cache.get_encoding, [np.full(9, n) for n in (1, 1, 3, 1)]))
    assert [encoding[0] for encoding in encodings] == [2, 2, 6, 2]
    assert sorted(encoded_values) == [1, 3]
