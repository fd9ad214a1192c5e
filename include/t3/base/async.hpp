#pragma once

// Coroutines for code on the event loop. Asio's own would put its headers into every operation.

#include "t3/base/callback.hpp"

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace t3 {

/// A coroutine that starts when it is awaited or given to `spawn`.
template <class T>
class [[nodiscard]] Async {
public:
  struct promise_type {
    std::optional<T> value;
    std::exception_ptr exception;
    std::coroutine_handle<> parent;
    std::coroutine_handle<> root;

    struct ResumeParent : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().parent;
      }
    };

    Async get_return_object() { return Async(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeParent final_suspend() noexcept { return {}; }
    void return_value(T result) { value.emplace(std::move(result)); }
    void unhandled_exception() { exception = std::current_exception(); }
  };

  Async(Async&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Async& operator=(Async&&) = delete;
  ~Async() {
    if (handle_) {
      handle_.destroy();
    }
  }

  [[nodiscard]] bool await_ready() const { return false; }

  template <class Promise>
  std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> parent) {
    handle_.promise().parent = parent;
    handle_.promise().root = parent.promise().root;
    return handle_;
  }

  T await_resume() {
    if (handle_.promise().exception) {
      std::rethrow_exception(handle_.promise().exception);
    }
    return std::move(*handle_.promise().value);
  }

private:
  explicit Async(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

/// Awaits work that ends in a callback: `co_await Completion<int>([](Callback<int> done) { ... })`.
/// The callback must not be called before `start` returns. If it is dropped uncalled, the whole
/// chain of waiting coroutines is destroyed.
template <class T>
class [[nodiscard]] Completion {
public:
  explicit Completion(Callback<Callback<T>> start) : start_(std::move(start)) {}

  [[nodiscard]] bool await_ready() const { return false; }

  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> waiter) {
    auto start = std::move(start_);
    start([this, waiter, root = Root(waiter.promise().root)](T value) mutable {
      root.handle = {};
      value_.emplace(std::move(value));
      waiter.resume();
    });
  }

  T await_resume() { return std::move(*value_); }

private:
  struct Root {
    std::coroutine_handle<> handle;

    explicit Root(std::coroutine_handle<> owned) : handle(owned) {}
    Root(Root&& other) noexcept : handle(std::exchange(other.handle, {})) {}
    ~Root() {
      if (handle) {
        handle.destroy();
      }
    }
  };

  Callback<Callback<T>> start_;
  std::optional<T> value_;
};

/// The outermost coroutine of a chain. It starts at once and frees itself.
struct Spawned {
  struct promise_type {
    std::coroutine_handle<> root = std::coroutine_handle<promise_type>::from_promise(*this);

    Spawned get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

/// Runs a task and hands its value to `done`.
template <class T, class Done>
Spawned spawn(Async<T> task, Done done) {
  done(co_await task);
}

/// Runs tasks side by side, and gives their values in their order.
template <class T>
Async<std::vector<T>> gather(std::vector<Async<T>> tasks) {
  struct Progress {
    std::vector<T> values;
    std::size_t left = 0;
    Callback<std::vector<T>> done;
  };
  auto progress = std::make_shared<Progress>(std::vector<T>(tasks.size()), tasks.size());
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    spawn(std::move(tasks[index]), [progress, index](T value) {
      progress->values[index] = std::move(value);
      if (--progress->left == 0 && progress->done) {
        std::exchange(progress->done, nullptr)(std::move(progress->values));
      }
    });
  }
  if (progress->left == 0) {
    co_return std::move(progress->values);
  }
  // From here only the tasks own the progress, so that dropping them frees this coroutine too.
  co_return co_await Completion<std::vector<T>>(
      [&](Callback<std::vector<T>> done) { std::exchange(progress, nullptr)->done = std::move(done); });
}

} // namespace t3
