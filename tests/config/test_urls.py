"""Stream URLs with arbitrary characters in the password."""

import random
from contextlib import suppress
from urllib.parse import quote, unquote, urlsplit

import pytest
from voluptuous import Invalid

from tests.support.config_files import get_load_error, load_text
from wsbridge.audio.urls import add_credentials, is_file, parse_stream_url, redact_url

SYMBOLS = [*"@:/#%?&=+[]\\'\" .~é灯a7", "://", "%zz", "%ff"]
LOCATIONS = ["camera/live", "10.0.0.7:554/h264?channel=1&sub=0", "[fe80::1]:8554/a:b", "cam.local"]


def split_url(url):
    split = urlsplit(url)
    location = url.removeprefix(f"rtsp://{split.username}:{split.password}@")
    return unquote(split.username), unquote(split.password), location


@pytest.mark.parametrize("user", ["admin", "me@example.org"])
def test_credentials_round_trip_and_are_redacted(user):
    rng, ambiguous_count = random.Random(0), 0
    for _ in range(1000):
        password = "".join(rng.choices(SYMBOLS, k=rng.randint(1, 6))) + "X"
        location = rng.choice(LOCATIONS)
        urls = [
            parse_stream_url(
                f"rtsp://{quote(user, safe='')}:{quote(password, safe='')}@{location}"
            ),
            add_credentials(parse_stream_url(f"rtsp://old:one@{location}"), user, password),
        ]
        if "%7" not in password and "%a" not in password:  # ambiguous with percent-encoding
            try:
                urls.append(parse_stream_url(f"rtsp://{user}:{password}@{location}"))
            except Invalid as error:
                assert "ambiguous" in error.msg
                ambiguous_count += 1
        for url in urls:
            assert split_url(url) == (user, password, location)
            assert redact_url(url) == f"rtsp://{location.partition('/')[0]}"
            assert parse_stream_url(url) == url
    assert ambiguous_count < 10


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("rtsp://nvr:8554/a?password=p@ss", "nvr"),
        ("rtsp://nvr:8554?user=me@example.org", "nvr"),
        ("rtsp://nvr/a?via=me:x@10.0.0.1/b", "nvr"),
        ("rtsp://me:p@ss@nvr/a?token=x@y.z", "nvr"),
        ("rtsp://me:pw@10.0.0.7/user=a_password=p@ss.word", "10.0.0.7"),
        ("http://[::1]:80/@me/live", "::1"),
        ("rtsp://nvr/cam@2", "nvr"),
    ],
)
def test_at_sign_after_the_host_stays_in_the_path_or_query(url, host):
    parsed = parse_stream_url(url)
    assert urlsplit(parsed).hostname == host
    assert parsed.endswith(url.partition(host)[2])


@pytest.mark.parametrize("url", ["rtsp://nvr:8554/cam@s3cret", "rtsp://nvr:554/key=p@s3cret.x"])
def test_ambiguous_host_is_rejected_without_quoting_the_url(url):
    with pytest.raises(Invalid, match="ambiguous") as exception_info:
        parse_stream_url(url)
    assert "s3cret" not in str(exception_info.value)


def test_arbitrary_text_is_a_path_a_url_with_host_or_invalid():
    rng, url_count = random.Random(0), 0
    pieces = [*SYMBOLS, *LOCATIONS, "\n", "99999", "／", "x" * 300]
    for _ in range(3000):
        prefix = rng.choice(["rtsp://", "RTSP://", "http://", "file://", "rtsp:/", "~", ""])
        with suppress(Invalid):
            url = parse_stream_url(prefix + "".join(rng.choices(pieces, k=rng.randint(0, 5))))
            if not is_file(url):
                url_count += 1
                assert urlsplit(url).port or urlsplit(url).hostname, url
                assert "@" not in redact_url(url)
    assert url_count > 100


def test_rtsp_login_that_ffmpeg_would_truncate_is_rejected():
    config = "sources: [{name: porch, url: 'rtsp://camera/live', username: admin, password: '%s'}]"
    [source] = load_text(config % ("!" * 121)).sources
    assert source.create_source().url == f"rtsp://admin:{'!' * 121}@camera/live"
    assert "login of 129 characters" in get_load_error(config % ("#" * 41))
