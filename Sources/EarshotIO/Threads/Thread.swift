internal import CLinux
import Glibc

/// Starts a detached thread. Its name, at most 15 bytes, shows in `top -H` and in profiles.
package func startThread(named name: String, _ body: @escaping @Sendable () -> Void) {
  let start = Unmanaged.passRetained(
    ThreadStart {
      earshot_name_this_thread(name)
      body()
    })
  var thread = pthread_t()
  let status = pthread_create(
    &thread, nil,
    { argument in
      if let argument { Unmanaged<ThreadStart>.fromOpaque(argument).takeRetainedValue().run() }
      return nil
    }, start.toOpaque())
  precondition(status == 0, "\(SystemError("start the thread \(name)", code: status))")
  pthread_detach(thread)
}

private final class ThreadStart {
  let run: () -> Void

  init(_ run: @escaping () -> Void) { self.run = run }
}
