import EarshotModels
import EarshotSystem
import Glibc

/// Starts a browser, and does not wait for it.
///
/// Unlike a `Subprocess`, it is looked for in `PATH`, and stays in the terminal's process group, which
/// a text browser needs.
func launchBrowser(_ command: [String]) throws(Failure) {
  let arguments = command.map { strdup($0) }
  defer { for argument in arguments { free(argument) } }
  // The browser would inherit this thread's blocked signals, and could then not be stopped.
  var (attributes, noSignals) = (posix_spawnattr_t(), sigset_t())
  posix_spawnattr_init(&attributes)
  defer { posix_spawnattr_destroy(&attributes) }
  posix_spawnattr_setsigmask(&attributes, &noSignals)
  posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETSIGMASK))
  var child: pid_t = 0
  let code = posix_spawnp(&child, command[0], nil, &attributes, arguments + [nil], environ)
  guard code == 0 else {
    throw Failure(
      "no_browser",
      "\(SystemError("run \(command[0])", code: code)). Set BROWSER, or add --print for the link."
    )
  }
}
