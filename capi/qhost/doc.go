// Package qhost is the library as q sees it.
package qhost
