import EarshotHTTP
import EarshotIO
import Glibc

/// Says so when a request has failed because descriptors have run out.
///
/// It takes one to ask the kernel who is calling, and one to open a file. Without it, the gateway's
/// own user would be told to find a token, or to install the dashboard again.
struct Overload: Middleware {
  private static let misleading = [401, 404, 500]

  @Network func respond(to request: Request, next: Handler) async -> Response {
    let answer = await Response(catching: { try await next(request) })
    guard Self.misleading.contains(answer.status), isOutOfDescriptors else { return answer }
    return .overloaded("The gateway has run out of open files.")
  }

  private var isOutOfDescriptors: Bool {
    let probe = open("/", O_RDONLY | O_CLOEXEC)
    guard probe >= 0 else { return [EMFILE, ENFILE].contains(errno) }
    close(probe)
    return false
  }
}
