// What T3's clients show of a server's processes, machine and usage.

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/process/command.hpp"
#include "t3/store/usage.hpp"

#include <unistd.h>

namespace t3::t3compat {
namespace {

struct GetTraces : JsonMethod<Nothing> {
  static constexpr Spec spec = method("server.getTraceDiagnostics", "Lists no traces.", Right::Read);
};

T3_RECORD(SampleWindow, (Int, windowMs, atLeast(0)) (Int, bucketMs, atLeast(0)));

struct GetSamples : JsonMethod<SampleWindow> {
  static constexpr Spec spec = method("server.getProcessResourceHistory", "Lists no samples.", Right::Read);
};

struct GetProcesses : JsonMethod<Nothing> {
  static constexpr Spec spec =
      method("server.getProcessDiagnostics", "Lists the agents' processes.", Right::Read);
};

struct GetHostResources : JsonMethod<Nothing> {
  static constexpr Spec spec =
      method("server.getHostResources", "Says how busy the machine is.", Right::Read);
};

T3_RECORD(UsageRange, (string, sinceDay, anId) (string, untilDay, anId) (optional<string>, resolution, anId));

struct GetUsage : JsonMethod<UsageRange> {
  static constexpr Spec spec =
      method("server.getUsageSummary", "Gives Claude's and Codex's usage by day.", Right::Read);
};

/// `fixed` is JSON text.
Json readNow(std::string_view fixed) {
  Json record = parseJson(fixed).value();
  record["readAt"] = formatTime(currentTime());
  return record;
}

// t3d records no traces and no samples, and these two say so in the way that leaves a client's page in order.
Reply<GetTraces> getTraces(Call& call) {
  Json result = readNow(R"({"scannedFilePaths":[],"recordCount":0,"parseErrorCount":0,"failureCount":0,
    "interruptionCount":0,"slowSpanThresholdMs":0,"slowSpanCount":0,"logLevelCounts":{},"topSpansByCount":[],
    "slowestSpans":[],"commonFailures":[],"latestFailures":[],"latestWarningAndErrorLogs":[]})");
  for (const char* key : {"firstSpanAt", "lastSpanAt", "partialFailure", "error"}) {
    result[key]["_tag"] = "None";
  }
  result["traceFilePath"] = call.engine.layout().serverLog().string();
  co_return result;
}

Reply<GetSamples> getSamples(Call& /*call*/, const SampleWindow& args) {
  Json result =
      readNow(R"({"sampleIntervalMs":0,"retainedSampleCount":0,"totalCpuSecondsApprox":0,"buckets":[],
    "topProcesses":[],"error":{"_tag":"None"}})");
  result.update(encode(args));
  co_return result;
}

/// Without their arguments, which may hold a prompt.
Result<Json> describeProcesses(const std::string& pids) {
  Json result = readNow(R"({"processes":[],"error":{"_tag":"None"}})");
  const process::Command ps{{"ps", "-o", "pid=,ppid=,stat=,pcpu=,rss=,etimes=,etime=,comm=", "-p", pids},
                            "/",
                            {{"PATH", "/usr/bin:/bin"}}};
  T3_LET(listed, pids.empty() ? process::Finished{} : process::run(ps));
  Int bytes = 0;
  double cpu = 0;
  for (const std::string_view line : linesIn(listed.output)) {
    const std::string tidy = oneLine(cleanUtf8(line));
    const auto words = split(tidy, ' ');
    const auto number = [&](std::size_t at) { return asNumber<Int>(words[at]).value_or(0); };
    if (words.size() < 8) {
      continue;
    }
    Json& each = result["processes"].emplace_back(
        parseJson(R"({"pgid":{"_tag":"None"},"depth":0,"childPids":[]})").value());
    each["pid"] = number(0);
    each["ppid"] = number(1);
    each["status"] = words[2];
    cpu += (each["cpuPercent"] = asNumber<double>(words[3]).value_or(0)).get<double>();
    bytes += (each["rssBytes"] = number(4) * 1024).get<Int>();
    each["startTimeMs"] = currentTime().time_since_epoch().count() - number(5) * 1000;
    each["elapsed"] = words[6];
    each["command"] = words[7];
  }
  result["serverPid"] = getpid();
  result["processCount"] = result["processes"].size();
  result["totalRssBytes"] = bytes;
  result["totalCpuPercent"] = cpu;
  return result;
}

Reply<GetProcesses> getProcesses(Call& call) {
  std::string pids;
  for (const engine::RunningAgent& agent : call.engine.agents()) {
    pids += agent.pid > 0 ? (pids.empty() ? "" : ",") + std::to_string(agent.pid) : "";
  }
  return call.engine.loop().offload(engine::Pool::Chores, "diagnostics",
                                    [pids] { return describeProcesses(pids); });
}

Reply<GetHostResources> getHostResources(Call& call) {
  return call.engine.loop().offload(engine::Pool::Chores, "diagnostics", []() -> Result<Json> {
    const process::MachineLoad load = process::sampleMachine(Duration(200));
    const Int total = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    Json result = objectWith("sampledAt", currentTime().time_since_epoch().count());
    result["cpuUtilization"] = std::clamp(1 - load.idleCpu, 0.0, 1.0);
    result["cpuCount"] = load.cores;
    result["totalMemoryBytes"] = total;
    result["availableMemoryBytes"] = static_cast<Int>(static_cast<double>(total) * load.availableMemory);
    return result;
  });
}

/// t3d counts by instance and not by model, so the instance stands where the model would.
Json usageBucket(const store::UsageDay& day, std::string_view provider) {
  Json bucket =
      parseJson(
          R"({"totals":{"cacheCreationTokens":0,"reasoningTokens":0},"cacheSavingsUsd":0,"sessions":0})")
          .value();
  bucket["day"] = day.day;
  bucket["provider"] = provider;
  bucket["model"] = day.providerInstanceId;
  bucket["totals"]["uncachedInputTokens"] = day.usage.inputTokens;
  bucket["totals"]["cachedInputTokens"] = day.usage.cachedInputTokens;
  bucket["totals"]["outputTokens"] = day.usage.outputTokens;
  bucket["costUsd"] = day.usage.costUsd.value_or(0);
  bucket["costSource"] = !day.usage.costUsd                 ? "unpriced"
                         : day.usage.costIsEstimate == true ? "modelPriced"
                                                            : "providerReported";
  bucket["records"] = day.runs;
  bucket["unpricedRecords"] = day.usage.costUsd ? 0 : day.runs;
  return bucket;
}

Reply<GetUsage> getUsage(Call& call, const UsageRange& args) {
  const auto since = parseTime(args.sinceDay + "T00:00:00Z");
  if (!since || !parseTime(args.untilDay + "T00:00:00Z") || args.resolution.value_or("day") != "day") {
    co_return invalid("t3d counts usage by whole days. Ask for some, such as 2026-11-01 to 2026-11-07.");
  }
  T3_CO_LET(days,
            co_await call.engine.read([&](Reader& reader) { return store::usageDays(reader, *since); }));
  Json result = readNow(R"({"contractVersion":5,"timeZone":"UTC","buckets":[],"sources":[],"scanDurationMs":0,
    "pricing":{"status":"unavailable","source":"t3d","fetchedAt":null,"knownModels":0}})");
  result["sinceDay"] = args.sinceDay;
  result["untilDay"] = args.untilDay;
  // The protocol has names for no others of t3d's.
  for (const std::string_view name : {"claude", "codex"}) {
    Json& source = result["sources"].emplace_back(parseJson(R"({"fingerprint":{"volumeId":""},"status":"ok",
      "scannedFiles":0,"skippedFiles":0,"malformedRecords":0,"distinctSessions":0,"message":null})")
                                                      .value());
    source["fingerprint"]["hostId"] = call.engine.environmentId();
    source["fingerprint"]["provider"] = name;
    source["fingerprint"]["resolvedHomePath"] = call.engine.layout().base.string();
    for (const store::UsageDay& day : days) {
      const auto provider = call.engine.providers()->find(day.providerInstanceId);
      if (provider && provider->instance.driver.starts_with(name) && day.day <= args.untilDay) {
        result["buckets"].push_back(usageBucket(day, name));
      }
    }
  }
  co_return result;
}

} // namespace

Handlers diagnosticsMethods() {
  return {serve<GetTraces, getTraces>(), serve<GetSamples, getSamples>(), serve<GetProcesses, getProcesses>(),
          serve<GetHostResources, getHostResources>(), serve<GetUsage, getUsage>()};
}

} // namespace t3::t3compat
