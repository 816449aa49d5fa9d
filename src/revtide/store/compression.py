"""How the store's events, parts and rows are compressed: each value is one Zstandard frame."""

import threading

from zstandard import DICT_TYPE_RAWCONTENT, ZstdCompressionDict, ZstdCompressor, ZstdDecompressor, ZstdError

FRAME_START = b"\x28\xb5\x2f\xfd"

_USUAL_TEXT = (
    b'{"login":"","is_bot":false,"repos":{"top_files":{},"awaiting":0,"merges":0,"author_unknown":0,'
    b'"median_response_seconds":null,"pull_requests":0,"reason":"","turn":"","period":"","unit":"week",'
    b'"opened":0,"merged":0,"closed":0,"backlog":0,"backlog_is_lower_bound":false,"mergers":{},'
    b'"active_reviewers":0,"contributor_absence_factor":null,"median_first_response_seconds":null,'
    b'"p90_first_response_seconds":null,"median_merge_seconds":null,"p90_merge_seconds":null,'
    b'"merge_seconds":[],{"repo":"apache/","number":1,"title":"","url":"https://github.com/apache//pull/",'
    b'"as_of":"202","author":"","opened_at":"202Z","closed_at":"202Z","state":"merged","comments":0,'
    b'"review_comments":0,"author_replies":0,"bot_comments":0,"approved":null,"changes_requested":null,'
    b'"reviewers":{},"files":{},"first_day":"202","last_day":"202","first_response_seconds":null,'
    b'"waiting_on":null,"idle_days":null,"windows":{"1d":{"comments":0,"review_comments":0,"reviewers":0},'
    b'"7d":{"comments":0,"review_comments":0,"reviewers":0},"30d":{"comments":0,"review_comments":0,'
    b'"reviewers":0},"90d":{"comments":0,"review_comments":0,"reviewers":0}},"first_review_seconds":null,'
    b'"last_at":"202Z","opened_day":"202","first_response_day":"202","closed_day":"202","ended_by":"",'
    b'"number_reused":false,"needs":null,"dormant":false,"rounds":0,"reviewed_by":[],"endorsed_by":[],'
    b'"asked":[],"asked_on":{},"stale_endorsers":[],"draft":false,"requested":null,'
    b'"first_response_kind":"comment","witnesses":["mail"],"key":"apache/'
    b'{"id":"apache/#1/inline_comment/","kind":"inline_comment","repo":"apache/","number":1,'
    b'"target":"pull_request","actor":"","time":"202Z","day":"202","title":"","title_cut":false,'
    b'"url":"https://github.com/apache//pull/#discussion_r#issuecomment-","path":null,"text":"",'
    b'"provenance":{"list":".apache.org","message_id":"<@gitbox.apache.org>","format":"gitbox","parser":'
)
"""The dictionary. It is a stored format, so no byte of it may change. Frames made without it need none."""


class _Contexts(threading.local):
    """Making one takes longer than using it on a row, and no two threads may share one."""

    def __init__(self) -> None:
        usual = ZstdCompressionDict(_USUAL_TEXT, DICT_TYPE_RAWCONTENT)
        self.compressor = ZstdCompressor(dict_data=usual, write_checksum=True)
        self.decompressor = ZstdDecompressor(usual)


_contexts = _Contexts()


def compressed(value: bytes) -> bytes:
    return _contexts.compressor.compress(value)


def unpacked(stored: bytes) -> bytes:
    """A value that is no frame was stored as it is. Raises ``ZstdError`` for a damaged one."""
    if not stored.startswith(FRAME_START):
        return stored
    value = (stream := _contexts.decompressor.decompressobj()).decompress(stored)
    if not stream.eof:
        raise ZstdError("the frame is cut short")
    return value
