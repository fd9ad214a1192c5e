"""A response in each API's own form."""

import json
import time
import uuid
from pathlib import Path


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def blocks(events):
    """Yield (open|delta|close, kind, value), sleeping where the script says."""
    current, whole = None, ""
    for kind, value in events:
        if kind == "sleep":
            time.sleep(value)
            continue
        if kind == "hold":
            Path(f"{value}.reached").write_text("here")
            while not Path(f"{value}.open").exists():
                time.sleep(0.02)
            continue
        if kind == "drop":
            raise ConnectionAbortedError
        if current and kind != current:
            yield "close", current, whole
            current = None
        if kind == "call":
            yield "call", kind, value
            continue
        if not current:
            current, whole = kind, ""
            yield "open", kind, ""
        whole += value
        yield "delta", kind, value
    if current:
        yield "close", current, whole


def anthropic_events(req, reply):
    usage = {"input_tokens": reply.usage[0], "output_tokens": reply.usage[1]}
    yield {"type": "message_start", "message": {
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": req.model,
        "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}}
    index, stop = 0, "end_turn"

    def start(**block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def delta(**part):
        return {"type": "content_block_delta", "index": index, "delta": part}

    for step, kind, value in blocks(reply.events):
        name = "thinking" if kind == "think" else "text"
        if step == "open":
            yield start(type=name, **{name: ""})
        elif step == "delta":
            yield delta(type=f"{name}_delta", **{name: value})
        else:
            if step == "call":
                stop = "tool_use"
                yield start(type="tool_use", id=new_id("toolu"), name=value[0], input={})
                yield delta(type="input_json_delta", partial_json=json.dumps(value[1]))
            elif kind == "think":
                yield delta(type="signature_delta", signature="bW9jaw==")
            yield {"type": "content_block_stop", "index": index}
            index += 1
    yield {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(req, reply):
    response = {"id": new_id("resp"), "object": "response", "model": req.model, "output": []}
    yield {"type": "response.created", "response": response}

    def event(name, **fields):
        return {"type": f"response.{name}", "output_index": len(response["output"]), **fields}

    for step, kind, value in blocks(reply.events):
        if step == "open":
            item = ({"type": "reasoning", "id": new_id("rs"), "summary": []} if kind == "think" else
                    {"type": "message", "id": new_id("msg"), "role": "assistant", "content": []})
            yield event("output_item.added", item=item)
        elif step == "delta" and kind == "think":
            yield event("reasoning_summary_text.delta", item_id=item["id"], summary_index=0, delta=value)
        elif step == "delta":
            yield event("output_text.delta", item_id=item["id"], content_index=0, delta=value)
        else:
            if step == "call":
                namespace, _, name = value[0].rpartition(".")
                item = {"id": new_id("fc"), "call_id": new_id("call"), "name": name}
                if namespace:
                    item["namespace"] = namespace
                if name == "tool_search":
                    item.update(type="tool_search_call", execution="client", arguments=value[1])
                elif isinstance(value[1], str):
                    item.update(type="custom_tool_call", input=value[1])
                else:
                    item.update(type="function_call", arguments=json.dumps(value[1]))
                yield event("output_item.added", item=item)
            elif kind == "think":
                item["summary"] = [{"type": "summary_text", "text": value}]
            else:
                item["content"] = [{"type": "output_text", "text": value, "annotations": []}]
            yield event("output_item.done", item=item)
            response["output"].append(item)
    usage = {"input_tokens": reply.usage[0], "output_tokens": reply.usage[1], "total_tokens": sum(reply.usage)}
    yield {"type": "response.completed", "response": {**response, "status": "completed", "usage": usage}}


def chat_events(req, reply):
    head = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk",
            "created": int(time.time()), "model": req.model}

    def chunk(finish=None, **delta):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant")
    stop = "stop"
    for step, kind, value in blocks(reply.events):
        if step == "delta":
            yield chunk(**{"reasoning_content" if kind == "think" else "content": value})
        elif step == "call":
            stop = "tool_calls"
            function = {"name": value[0], "arguments": json.dumps(value[1])}
            yield chunk(tool_calls=[{"index": 0, "id": new_id("call"), "type": "function", "function": function}])
    yield {**chunk(stop), "usage": {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1],
                                    "total_tokens": sum(reply.usage)}}


def gemini_events(req, reply):
    def chunk(part, **more):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **more}]}

    for step, kind, value in blocks(reply.events):
        if step == "delta":
            yield chunk({"text": value, "thought": True} if kind == "think" else {"text": value})
        elif step == "call":
            yield chunk({"functionCall": {"name": value[0], "args": value[1]}})
    yield {**chunk({"text": ""}, finishReason="STOP"), "usageMetadata": {
        "promptTokenCount": reply.usage[0], "candidatesTokenCount": reply.usage[1],
        "totalTokenCount": sum(reply.usage)}}


EVENTS = {"anthropic": anthropic_events, "responses": responses_events,
          "chat": chat_events, "gemini": gemini_events}


def whole_response(api, events):
    """Fold a stream into the body of a request that did not ask for streaming."""
    events = list(events)
    if api == "responses":
        return events[-1]["response"]
    if api == "gemini":
        parts = [event["candidates"][0]["content"]["parts"][0] for event in events[:-1]]
        events[-1]["candidates"][0]["content"]["parts"] = parts
        return events[-1]
    if api == "chat":
        deltas = [event["choices"][0]["delta"] for event in events]
        message = {"role": "assistant", "content": "".join(d.get("content", "") for d in deltas),
                   "tool_calls": [call for d in deltas for call in d.get("tool_calls", [])]}
        choice = {"index": 0, "message": message, "finish_reason": events[-1]["choices"][0]["finish_reason"]}
        return {**events[-1], "object": "chat.completion", "choices": [choice]}
    content = []
    for event in events:
        if event["type"] == "content_block_start":
            content.append(event["content_block"])
        elif event["type"] == "content_block_delta":
            for key, value in event["delta"].items():
                if key == "partial_json":
                    content[-1]["input"] = json.loads(value)
                elif key != "type":
                    content[-1][key] = content[-1].get(key, "") + value
    return {**events[0]["message"], **events[-2]["delta"], "content": content, "usage": events[-2]["usage"]}


def window_headers(api, reply):
    if not reply.window:
        return {"retry-after": 1} if reply.status != 200 else {}
    percent, reset = reply.window
    spent = reply.status == 429
    headers = {"retry-after": max(1, round(reset - time.time()))} if spent else {}
    if api == "anthropic":
        status = "rejected" if spent else "allowed_warning" if percent >= 90 else "allowed"
        fields = {"status": status, "reset": reset, "representative-claim": "five_hour",
                  "5h-status": status, "5h-utilization": percent / 100, "5h-reset": reset}
        headers.update({f"anthropic-ratelimit-unified-{k}": v for k, v in fields.items()})
    elif api == "responses":
        fields = {"used-percent": percent, "window-minutes": 300, "reset-at": reset}
        headers.update({f"x-codex-primary-{k}": v for k, v in fields.items()})
    return headers


def error_body(api, reply):
    kinds = {400: "invalid_request_error", 401: "authentication_error",
             429: "rate_limit_error", 529: "overloaded_error"}
    error = {"type": kinds.get(reply.status, "api_error"), "message": f"Scripted error {reply.status}"}
    if reply.window:
        error["message"] = "The usage limit has been reached"
        if api in ("responses", "chat"):
            error.update(type="usage_limit_reached", plan_type="plus", resets_at=reply.window[1])
    if api == "gemini":
        error["code"] = reply.status
    return {"type": "error", "error": error} if api == "anthropic" else {"error": error}
