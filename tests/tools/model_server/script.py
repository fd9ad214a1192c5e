"""Following a script: which response comes next."""

import json
import re
import time
from dataclasses import dataclass, field

from .calls import CALLS, tool_call

DIRECTIVE = re.compile(r"(?:^|(?<=\s))@@(\w+)(.*?)(?=[ \t]+@@\w|$)", re.M)
PLAN_FILE = re.compile(r"/\S+/plans/[\w-]+\.md")
# Context that a CLI adds under the user's role is wrapped in one XML-like tag,
# or is the note of Claude Code or Copilot CLI on an image.
WRAPPED = re.compile(r"\s*(<([\w-]+)[^>]*>.*</\2>|\[Image.*\]|Image file at path \S+)\s*", re.S)


def is_prompt(kind, text):
    if kind == "result":
        return False
    return bool(DIRECTIVE.search(text)) or (kind == "user" and not WRAPPED.fullmatch(text))


def directives(req, prompt):
    """Yield (verb, argument), with @@plan spelled out for the CLI that is asking."""
    for verb, arg in DIRECTIVE.findall(prompt):
        arg = arg.strip()
        if verb == "plan" and req.api == "responses":
            yield "say", f"<proposed_plan>\n{arg}\n</proposed_plan>\n"
        elif verb == "plan" and req.api != "anthropic":
            yield "say", arg
        elif verb == "plan" and (files := PLAN_FILE.findall("\n".join(t for _, t in req.history))):
            yield "write", f"{files[-1]} {arg}"
            yield "tool", "ExitPlanMode"
        else:
            yield verb, arg


@dataclass
class Reply:
    events: list = field(default_factory=list)  # (text|think|sleep|hold|call|drop, value)
    usage: tuple = (100, 10)
    window: tuple | None = None  # (percent used, reset time)
    status: int = 200


def script_of(prompts):
    """The latest prompt up to its @@on, or what an earlier one kept for it."""
    *earlier, latest = prompts or [""]
    if not DIRECTIVE.search(latest):
        for prompt in reversed(earlier):
            for reaction in prompt.split("@@on ")[1:]:
                kept = re.match(r"(.*?)\s+(@@.*)", reaction, re.S)
                if kept and kept[1] in latest:
                    return kept[2]
    return latest.partition("@@on ")[0]


def run_script(req, should_fail):
    """Work out the one response that comes next in the latest prompt's script."""
    if "risk_level" in json.dumps(req.body.get("text")):  # Codex's approval reviewer
        verdicts = re.findall(r"@@review (allow|deny)", json.dumps(req.body["input"])) or ["allow"]
        return Reply([("text", json.dumps({"outcome": verdicts[-1], "rationale": "Scripted"}))])
    if not req.tools:
        return Reply([("text", "Mock title")])
    prompts = [i for i, entry in enumerate(req.history) if is_prompt(*entry)]
    start = prompts[-1] if prompts else 0
    prompt = script_of([req.history[i][1] for i in prompts])
    done = sum(kind == "result" for kind, _ in req.history[start:])
    result = next((text for kind, text in reversed(req.history) if kind == "result"), "")
    reply, calls = Reply(), 0

    def say(text):
        reply.events.append(("text", text))

    for index, (verb, arg) in enumerate(directives(req, prompt)):
        words = arg.split()

        def number(i, default):
            return float(words[i]) if i < len(words) else default

        def fails(i):
            return should_fail((prompt, index), number(i, None))

        if calls < done:
            calls += verb in CALLS
            continue
        try:
            if verb in CALLS:
                reply.events.append(("call", tool_call(req, verb, arg)))
                break
            elif verb == "say":
                say(arg.replace("\\n", "\n"))
            elif verb == "think":
                reply.events.append(("think", arg))
            elif verb == "stream":
                for i in range(int(words[0])):
                    reply.events += [("text", f"{i} "), ("sleep", number(1, 0) / 1000)]
            elif verb == "sleep":
                reply.events.append(("sleep", float(arg)))
            elif verb == "hold":
                reply.events.append(("hold", arg))
            elif verb == "echo":
                say(result)
            elif verb == "seen":
                sought = json.dumps(arg)[1:-1]
                say("SEEN" if json.dumps(req.body).count(sought) > json.dumps(prompt).count(sought) else "UNSEEN")
            elif verb == "info":
                say(json.dumps({"model": req.model, "effort": req.effort,
                                "prompts": len(prompts), "tools": req.tools}))
            elif verb == "usage":
                reply.usage = int(words[0]), int(words[1])
            elif verb == "window":
                reply.window = float(words[0]), int(time.time() + number(1, 3600))
            elif verb == "limit":
                if fails(1):
                    return Reply(status=429, window=(100, int(time.time() + number(0, 3600))))
            elif verb == "error":
                if fails(1):
                    return Reply(status=int(words[0]))
            elif verb == "drop":
                if fails(0):
                    reply.events.append(("drop", None))
            elif verb != "review":
                raise ValueError("unknown directive")
        except (ValueError, IndexError) as error:
            return Reply([("text", f"MOCK ERROR: @@{verb} {arg}: {error}")])
    if not any(kind in ("text", "call") for kind, _ in reply.events):
        say(f"RESULT: {result}" if done else "OK")
    return reply
