// A SimGrid plugin that logs what each host does, for recorder.py to read.
//
// It is C++ because the Python bindings expose one host signal only, and because some of their calls
// block while holding the GIL, so that a callback or an actor in Python could hang the simulation.
// It only listens: it makes no actor and no simcall, and so cannot change the simulation.

#include <simgrid/s4u.hpp>

#include "src/kernel/activity/ExecImpl.hpp"
#include "src/kernel/resource/CpuImpl.hpp"

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace {

using simgrid::kernel::activity::ExecImpl;
using simgrid::kernel::resource::CpuAction;
using simgrid::s4u::Engine;
using simgrid::s4u::Exec;
using simgrid::s4u::Host;

constexpr int32_t OFF = -1;

struct Change { // From `time` on, the host is in `pstate` with this share of its cores busy.
  double time;
  double load;
  int32_t host;
  int32_t pstate;
};

struct Event {
  double time;
  int64_t type;
};

struct Watched {
  const Host* host; // null once it is destroyed
  int32_t pstate;   // kept here, because SimGrid signals a new one only when the old one is gone
  Change logged;
};

struct Recorder {
  std::vector<Watched> hosts;
  std::vector<std::string> names;
  std::unordered_map<const Host*, int32_t> numbers;
  std::vector<Change> changes;
  std::vector<Event> events;
  double settled = 0;
  bool started   = false;

  static int32_t pstate_of(const Host& host) { return host.is_on() ? host.get_pstate() : OFF; }

  Change sample(int32_t number) const
  {
    const auto& [host, pstate, _] = hosts[number];
    if (host == nullptr || pstate == OFF)
      return {settled, 0, number, pstate};
    double capacity = host->get_pstate_speed(pstate) * host->get_core_count();
    return {settled, capacity > 0 ? std::min(1.0, host->get_load() / capacity) : 1, number, pstate};
  }

  // Loads are known only after SimGrid has shared out a time step, and are lost as soon as an execution
  // is cleaned up. So whichever signal comes first at a new time logs the step that led up to it.
  // Every host is looked at, since a parallel task slows on all its hosts when one of them gets busy.
  void settle()
  {
    if (Engine::get_clock() <= settled)
      return;
    for (auto& watched : hosts) {
      Change now = sample(watched.logged.host);
      if (now.load != watched.logged.load || now.pstate != watched.logged.pstate)
        changes.push_back(watched.logged = now);
    }
    settled = Engine::get_clock();
  }

  void on_creation(const Host& host)
  {
    settle();
    int32_t number = hosts.size();
    if (not numbers.emplace(&host, number).second) // signalled again each time that it is sealed
      return;
    names.push_back(host.get_name());
    hosts.push_back({&host, pstate_of(host), {settled, -1, number, OFF}});
  }

  void on_power_state(const Host& host)
  {
    settle();
    auto found = numbers.find(&host);
    if (found == numbers.end() || hosts[found->second].pstate == pstate_of(host))
      return;
    hosts[found->second].pstate = pstate_of(host);
    if (started)
      events.push_back({settled, 'p'});
  }

  // Exec::on_completion would be late: it fires when an actor waits, not when the work ends.
  void on_action_state(const CpuAction& action, CpuAction::State previous)
  {
    settle();
    auto* exec = dynamic_cast<ExecImpl*>(action.get_activity()); // sleeps are CPU actions too
    if (exec != nullptr && previous == CpuAction::State::STARTED)
      events.push_back({settled, 'e'});
  }

  void on_destruction(const Host& host)
  {
    if (auto entry = numbers.extract(&host))
      hosts[entry.mapped()].host = nullptr;
  }
};

Recorder& recorder = *new Recorder; // never freed, as SimGrid still signals while the process exits

template <class Row> void take(std::vector<Row>& rows, Row* out)
{
  std::copy(rows.begin(), rows.end(), out);
  rows.clear();
}

} // namespace

extern "C" {

void start_recording()
{
  Host::on_creation_cb([](Host& host) { recorder.on_creation(host); });
  Host::on_destruction_cb([](const Host& host) { recorder.on_destruction(host); });
  Host::on_onoff_cb([](const Host& host) { recorder.on_power_state(host); });
  Host::on_speed_change_cb([](const Host& host) { recorder.on_power_state(host); });
  Host::on_exec_state_change_cb([](CpuAction& action, auto previous) { recorder.on_action_state(action, previous); });
  Exec::on_start_cb([](const Exec&) { recorder.events.push_back({recorder.settled, 's'}); });
  Engine::on_time_advance_cb([](double) { recorder.settle(); });
  Engine::on_simulation_start_cb([] { recorder.started = true; });
}

int has_platform() { return Engine::has_instance() && Engine::get_instance()->get_host_count() > 0; }
double settled_time() { return recorder.settled; }
int host_count() { return recorder.hosts.size(); }
const char* host_name(int number) { return recorder.names[number].c_str(); }
void sample_host(int number, Change* out) { *out = recorder.sample(number); }
int change_count() { return recorder.changes.size(); }
void take_changes(Change* out) { take(recorder.changes, out); }
int event_count() { return recorder.events.size(); }
void take_events(Event* out) { take(recorder.events, out); }
}
