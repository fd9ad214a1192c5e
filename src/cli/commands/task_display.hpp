#pragma once

// Reading scheduled and webhook tasks, and putting them into words.

#include "../context.hpp"

#include "t3/contract/schedules.hpp"

namespace t3::cli {

Result<Answer<ScheduleView>> readTask(const Context& context, const string& id, bool withUrl = false);

/// Its id, title and what comes next. `done` is the change in a word, like "Paused".
string describeChange(std::string_view done, const ScheduleView& task);

/// All of it, as lines that are safe for a terminal.
string describeTask(const ScheduleView& task);

/// Like "body.action = opened".
string describeFilter(const core::Filter& filter);

/// A labelled line that is safe for a terminal, or nothing if the value is empty.
string fieldLine(std::string_view label, std::string_view value);

/// Says on stderr what keeps an enabled task from running.
void printTaskWarnings(const Context& context, const ScheduleView& task);
void warnIfNoDaemon(const Context& context);

/// After a page of a log that is read newest first.
void noteOlderEntries(const Context& context, bool hasMore, Int limit);

} // namespace t3::cli
