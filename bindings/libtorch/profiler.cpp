// PyTorch's build defines these for Kineto's headers.
#define USE_KINETO
#define KINETO_NAMESPACE libkineto
#define FMT_HEADER_ONLY

#include "profiler.h"

#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/util/ApproximateClock.h>
#include <libkineto.h>
#include <output_base.h>
#include <time_since_epoch.h>
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>
#include <torch/csrc/profiler/stubs/base.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "device.h"

namespace torchtpu::adapter {
namespace {

using libkineto::ActivityType;
using Activity = libkineto::GenericTraceActivity;
using Types = std::set<ActivityType>;

// A device is a process of the trace, numbered by its index. The plugin's own trace is one more.
constexpr int kPluginProcess = kMaxDevices;
constexpr int64_t kProgramsRow = 0;
constexpr int64_t kTransfersRow = 1;
constexpr size_t kLongestOpList = 48;
// The one type that PyTorch leaves out of its totals. It would take any host activity for the main thread's, and make
// a compile the parent of the ops that run meanwhile; and the executions already make up the device's time.
constexpr ActivityType kAside = ActivityType::GPU_USER_ANNOTATION;

std::string text_of(torchtpu_string text) { return {text.data, text.size}; }

// Such as "addmm, relu, sum [1a2b3c4d5e6f7a8b]". The tables group by name, so it tells programs apart.
std::string program_title(const torchtpu_span& span) {
  std::string ops = text_of(span.detail);
  if (ops.size() > kLongestOpList) {
    ops = ops.substr(0, ops.rfind(", ", kLongestOpList)) + ", ...";
  }
  return ops + " [" + text_of(span.name) + "]";
}

// Which PyTorch op each thread was in, and when. The core knows threads and times, but nothing of those ops.
class OpHistory {
 public:
  void enter(uint64_t op) {
    const std::lock_guard lock(mutex_);
    Thread& thread = threads_[libkineto::systemThreadId()];
    thread.open.push_back(op);
    thread.note_change();
  }

  void leave() {
    const std::lock_guard lock(mutex_);
    Thread& thread = threads_[libkineto::systemThreadId()];
    if (!thread.open.empty()) {
      thread.open.pop_back();
      thread.note_change();
    }
  }

  // The innermost op, or 0.
  uint64_t op_at(uint64_t thread, int64_t time) {
    const std::lock_guard lock(mutex_);
    const auto& changes = threads_[thread].changes;
    const auto next = std::ranges::upper_bound(changes, time, {}, &Change::time);
    return next == changes.begin() ? 0 : std::prev(next)->op;
  }

 private:
  struct Change {
    int64_t time;
    uint64_t op;
  };
  struct Thread {
    std::vector<uint64_t> open;
    std::vector<Change> changes;

    void note_change() {
      changes.push_back({libkineto::timeSinceEpoch(std::chrono::system_clock::now()), open.empty() ? 0 : open.back()});
    }
  };

  std::mutex mutex_;
  std::map<uint64_t, Thread> threads_;
};

// Turns spans into Kineto's activities, and names the rows that they land on.
class Timeline {
 public:
  // `op` is the PyTorch op during which the span began, or null.
  void add(const torchtpu_span& span, const libkineto::ITraceActivity* op) {
    const std::string name = text_of(span.name);
    switch (span.kind) {
      case TORCHTPU_SPAN_COMPILE:
      case TORCHTPU_SPAN_CACHE_LOAD: {
        const char* title = span.kind == TORCHTPU_SPAN_COMPILE ? "tpu::compile" : "tpu::load_from_cache";
        rows_.try_emplace({libkineto::processId(), span.thread}, "tpu compiler");
        append(span, kAside, title, libkineto::processId(), span.thread, nullptr).addMetadataQuoted("program", name);
        break;
      }
      case TORCHTPU_SPAN_LAUNCH:
        launchers_[span.launch] = op;
        describe_launch(on_host(span, "tpu::launch", op), span);
        break;
      case TORCHTPU_SPAN_EXECUTION:
        describe_launch(on_device(span, ActivityType::CONCURRENT_KERNEL, program_title(span), launchers_[span.launch]),
                        span);
        break;
      case TORCHTPU_SPAN_UPLOAD:
      case TORCHTPU_SPAN_DOWNLOAD:
      case TORCHTPU_SPAN_PEER_COPY: {
        const char* title = span.kind == TORCHTPU_SPAN_UPLOAD     ? "Memcpy HtoD"
                            : span.kind == TORCHTPU_SPAN_DOWNLOAD ? "Memcpy DtoH"
                                                                  : "Memcpy PtoP";
        on_device(span, ActivityType::GPU_MEMCPY, title, op).addMetadata("bytes", span.bytes);
        break;
      }
      case TORCHTPU_SPAN_SYNC:
        on_host(span, name == "read" ? "tpu::read" : "tpu::synchronize_" + name, op);
        break;
      case TORCHTPU_SPAN_PLUGIN: {
        const auto& [track, row] = *tracks_.try_emplace(text_of(span.detail), tracks_.size()).first;
        rows_.try_emplace({kPluginProcess, row}, track);
        append(span, kAside, name, kPluginProcess, row, nullptr);
        break;
      }
      default:
        break;
    }
  }

  void log(libkineto::ActivityLogger& logger, const Types& types, int64_t start) const {
    std::set<int64_t> named{libkineto::processId()};
    for (const auto& [place, name] : rows_) {
      const auto [process, row] = place;
      if (named.insert(process).second) {
        const std::string label = process == kPluginProcess ? "PJRT plugin" : "tpu:" + std::to_string(process);
        logger.handleDeviceInfo({process, libkineto::kExceedMaxPid + process, label, label}, start);
      }
      logger.handleResourceInfo({row, row, process, name}, start);
    }
    for (const auto& activity : buffer->activities) {
      if (types.contains(activity->type())) {
        activity->log(logger);
      }
    }
  }

  // Owns the activities, which the logger only points to.
  std::unique_ptr<libkineto::CpuTraceBuffer> buffer = std::make_unique<libkineto::CpuTraceBuffer>();

 private:
  using Op = const libkineto::ITraceActivity*;

  Activity& append(const torchtpu_span& span, ActivityType type, const std::string& name, int process, int64_t row,
                   Op op) {
    buffer->emplace_activity(buffer->span, type, name);
    Activity& activity = *buffer->activities.back();
    activity.startTime = span.start_ns;
    activity.endTime = span.end_ns;
    activity.device = process;
    activity.resource = row;
    activity.linked = op;
    return activity;
  }

  Activity& on_host(const torchtpu_span& span, const std::string& name, Op op) {
    return append(span, ActivityType::PRIVATEUSE1_RUNTIME, name, libkineto::processId(), span.thread, op);
  }

  Activity& on_device(const torchtpu_span& span, ActivityType type, const std::string& name, Op op) {
    const bool is_transfer = type == ActivityType::GPU_MEMCPY;
    const int64_t row = is_transfer ? kTransfersRow : kProgramsRow;
    rows_.try_emplace({span.device, row}, is_transfer ? "transfers" : "programs");
    return append(span, type, name, span.device, row, op);
  }

  // A viewer draws the flow as an arrow from the launch to the execution.
  static void describe_launch(Activity& activity, const torchtpu_span& span) {
    activity.id = static_cast<int32_t>(span.launch);
    activity.flow.id = static_cast<uint32_t>(span.launch);
    activity.flow.type = libkineto::kLinkAsyncCpuGpu;
    activity.flow.start = span.kind == TORCHTPU_SPAN_LAUNCH;
    activity.addMetadataQuoted("program", text_of(span.name));
    activity.addMetadataQuoted("ops", text_of(span.detail));
  }

  std::map<std::pair<int64_t, int64_t>, std::string> rows_;
  std::map<std::string, int64_t> tracks_;
  std::map<uint64_t, Op> launchers_;
};

class Session final : public libkineto::IActivityProfilerSession {
 public:
  explicit Session(Types types) : types_(std::move(types)) {}

  void start() override {
    stop();
    torchtpu_profile* profile = nullptr;
    if (succeeds(core.profile_start(/*traces_plugins=*/true, &profile))) {
      profiles_.push_back({{profile, core.profile_release}, 0});
    }
  }

  void stop() override {
    if (!profiles_.empty()) {
      succeeds(core.profile_stop(profiles_.back().handle.get(), &profiles_.back().count));
    }
  }

  void toggleCollectionDynamic(bool enable) override { enable ? start() : stop(); }
  void pushCorrelationId(uint64_t id) override { history_.enter(id); }
  void popCorrelationId() override { history_.leave(); }

  void processTrace(libkineto::ActivityLogger& logger) override { processTrace(logger, nullptr, 0, 0); }

  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback find_op, int64_t start,
                    int64_t) override {
    for (const auto& [handle, count] : profiles_) {
      torchtpu_span span{};
      span.struct_size = sizeof span;
      for (size_t index = 0; index < count && succeeds(core.profile_span_at(handle.get(), index, &span)); ++index) {
        const uint64_t op = history_.op_at(span.thread, span.start_ns);
        // A compile may have begun before the trace did.
        span.start_ns = std::clamp(start, span.start_ns, span.end_ns);
        timeline_.add(span, op != 0 && find_op ? find_op(static_cast<int32_t>(op)) : nullptr);
      }
    }
    timeline_.log(logger, types_, start);
  }

  std::vector<std::string> errors() override { return errors_; }
  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override { return std::move(timeline_.buffer); }
  // The timeline has named its processes and rows: this interface has room for one device only.
  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return {}; }

 private:
  // One stretch of collection.
  struct Profile {
    std::unique_ptr<torchtpu_profile, decltype(core.profile_release)> handle;
    size_t count;
  };

  // Kineto may call from a thread of its own, where an exception would end the process.
  bool succeeds(torchtpu_error* returned) {
    const Error error(returned);
    if (error) {
      errors_.emplace_back(core.error_message(error.get()));
    }
    return !error;
  }

  const Types types_;
  std::vector<Profile> profiles_;
  std::vector<std::string> errors_;
  OpHistory history_;
  Timeline timeline_;
};

class Profiler final : public libkineto::IActivityProfiler {
 public:
  const std::string& name() const override { return name_; }
  const Types& availableActivities() const override { return available_; }

  // PyTorch asks for the runtime's type along with the CPU's, so only the device's types tell that it is wanted.
  std::unique_ptr<libkineto::IActivityProfilerSession> configure(const Types& types,
                                                                 const libkineto::Config&) override {
    const bool is_wanted = types.contains(ActivityType::CONCURRENT_KERNEL) || types.contains(ActivityType::GPU_MEMCPY);
    return is_wanted ? std::make_unique<Session>(types) : nullptr;
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(int64_t, int64_t, const Types& types,
                                                                 const libkineto::Config& config) override {
    return configure(types, config);
  }

 private:
  const std::string name_ = "TorchTPU";
  const Types available_{ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY, kAside,
                         ActivityType::PRIVATEUSE1_RUNTIME};
};

// Without Kineto, PyTorch times each op between two events. An event launches what is pending, so nothing is fused.
class EventTimer final : public torch::profiler::impl::ProfilerStubs {
  using Handle = torch::profiler::impl::ProfilerVoidEventStub;
  // By value: torch 2.16 names it TIMING, and deprecates BACKEND_DEFAULT, its only name in 2.15.
  static constexpr c10::EventFlag kTimed{1};

 public:
  void record(c10::DeviceIndex* device, Handle* handle, int64_t* cpu_ns) const override {
    const c10::impl::VirtualGuardImpl guard(kTpu);
    const c10::Stream stream = guard.getStream(guard.getDevice());
    auto event = std::make_shared<c10::Event>(kTpu, kTimed);
    event->record(stream);
    *handle = std::move(event);
    if (device != nullptr) {
      *device = stream.device_index();
    }
    if (cpu_ns != nullptr) {
      *cpu_ns = c10::getTime();
    }
  }

  // In microseconds.
  float elapsed(const Handle* start, const Handle* end) const override {
    const auto finished = [](const Handle* handle) -> const c10::Event& {
      const auto& event = *static_cast<const c10::Event*>(handle->get());
      event.synchronize();
      return event;
    };
    return static_cast<float>(1000 * finished(start).elapsedTime(finished(end)));
  }

  bool enabled() const override { return true; }

  // Only the profilers of CUDA and Intel's tools call these.
  void mark(const char*) const override {}
  void rangePush(const char*) const override {}
  void rangePop() const override {}
  void onEachDevice(std::function<void(int)>) const override {}
  void synchronize() const override {}
};

}  // namespace

void register_profiler() {
  torch::profiler::impl::registerPrivateUse1Methods(new EventTimer);
  torch::profiler::impl::PrivateUse1ProfilerRegistry::instance().registerFactory(
      [] { return std::make_unique<Profiler>(); });
}

}  // namespace torchtpu::adapter
