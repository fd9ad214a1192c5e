#pragma once

#include "visit.hpp"

namespace t3::api {

// rest.cpp
Handled callOperation(const Visit& visit, std::string name);
Handled serveOpenApi(const Visit& visit, std::string);
Handled serveMetrics(const Visit& visit, std::string);

// sign_in.cpp
Handled describeSession(const Visit& visit, std::string);
Handled exchangeToken(const Visit& visit, std::string);
Handled startBrowserSession(const Visit& visit, std::string);
Handled issueTicket(const Visit& visit, std::string use);
Handled createPairingCode(const Visit& visit, std::string);

// snapshots.cpp
Handled listProjects(const Visit& visit, std::string);
Handled mutateProject(const Visit& visit, std::string);
Handled serveShell(const Visit& visit, std::string);
Handled serveThread(const Visit& visit, std::string rest);

// socket.cpp
Handled upgradeSocket(const Visit& visit, std::string);

} // namespace t3::api
